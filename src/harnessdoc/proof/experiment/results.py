"""Runs an experiment and judges each variant against the baseline."""

import json
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harnessdoc.atomic import write_atomically
from harnessdoc.pricing.prices import Prices
from harnessdoc.proof.experiment import paired
from harnessdoc.proof.experiment.definition import BASELINE, Experiment, Variant
from harnessdoc.proof.experiment.runner import Record, Run, replay
from harnessdoc.proof.spend import dollars
from harnessdoc.proof.statistics import Interval
from harnessdoc.proof.verdicts import MINIMUM_TASKS, Judgement, judge, tasks_to_settle
from harnessdoc.terminal import counted

RESULTS_FILE = "results.json"
_NOTHING_KNOWN = Interval(0.0, -1.0, 1.0)


class Arm(NamedTuple):
    """One variant's runs, of the rounds that every variant finished."""

    variant: Variant
    runs: list[Run]
    side: paired.Side

    def total(self, field: str) -> Any:
        return sum(getattr(run, field) for run in self.runs)

    @property
    def success_rate(self) -> float | None:
        return float(self.side.successes.mean()) if self.runs else None

    @property
    def cost_per_success(self) -> float | None:
        wins = float(self.side.successes.sum())
        return float(self.side.costs.sum()) / wins if wins and not self.total("unpriced_calls") else None

    @property
    def errors(self) -> Counter[str]:
        return Counter(run.error for run in self.runs if run.error)


class Change(NamedTuple):
    judgement: Judgement
    success_change: Interval
    cost_change: Interval | None
    cases_needed: int | None
    worse_lines: list[int]  # Cases that passed less often than under the baseline.
    blockers: list[str]  # Each rules out SHIP, whatever the intervals say.


class Results(NamedTuple):
    experiment: Experiment
    record: Record
    folder: Path
    arms: list[Arm]  # The baseline is first.
    changes: list[Change]  # One for each of the others.


def run_experiment(
    experiment: Experiment,
    budget: float,
    *,
    allow_unpriced: bool = False,
    folder: Path | None = None,
    progress: Callable[[Record], object] = lambda record: None,
    is_interrupted: Callable[[], bool] = lambda: False,
) -> Results:
    """This runs the user's code and spends their money. What it has found when it stops is returned, and saved."""
    prices = Prices(experiment.root)
    folder = _new_folder(folder or experiment.root / ".harnessdoc" / "experiments", experiment.name)
    record = replay(
        experiment, budget, folder, allow_unpriced=allow_unpriced, progress=progress, is_interrupted=is_interrupted
    )
    arms = [_arm(variant, index, record) for index, variant in enumerate(experiment.variants)]
    changes = [_change(experiment, record, arms[0], arm) for arm in arms[1:]]
    results = Results(experiment, record, folder, arms, changes)
    _save(as_json(results) | {"prices": prices.provenance()}, folder / RESULTS_FILE)
    return results


def notes(arm: Arm) -> Iterator[str]:
    if cut_off := arm.total("cut_off"):
        replies = counted(cut_off, "reply", "replies")
        yield f"The cap cut off {replies}. Reasoning counts towards it, so a tight cap can look cheap and fail."
    for error, times in arm.errors.most_common(3):
        yield f"{counted(times, 'run')} failed with {error}."
    for status, times in sum((run.statuses for run in arm.runs), Counter[int]()).most_common(3):
        yield f"The provider answered {counted(times, 'call')} with HTTP {status}."
    if arm.runs and not arm.total("calls"):
        yield "No model answered any call that could be seen."
    elif arm.runs and (arm.variant.model_overrides or arm.variant.max_tokens) and not arm.total("changed_calls"):
        yield "Its `model_overrides` and `max_tokens` changed no call."
    if arm.variant.name == BASELINE and arm.success_rate == 0 and arm.errors.total() < len(arm.runs):
        yield "No output passed the check. See that `check` and each `expected` fit what the function returns."


def as_json(results: Results) -> dict[str, Any]:
    experiment, record, (baseline, *others) = results.experiment, results.record, results.arms
    folder = results.folder.absolute()
    return {
        "version": 1,
        "name": experiment.name,
        "folder": (
            folder.relative_to(experiment.root) if folder.is_relative_to(experiment.root) else folder
        ).as_posix(),
        "budget_usd": record.budget,
        "spent_usd": dollars(record.spent),
        "unpriced_calls": record.unpriced_calls,
        "stopped": record.stopped and record.stopped._asdict(),
        "cases": baseline.side.costs.size,
        "max_drop_points": experiment.max_drop,
        "baseline": _arm_json(baseline),
        "variants": [_arm_json(arm) | _change_json(each) for arm, each in zip(others, results.changes, strict=True)],
    }


def _new_folder(parent: Path, name: str) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    stem = f"{''.join(char if char.isalnum() else '-' for char in name[:60])}-{datetime.now(UTC):%Y%m%d-%H%M%S}"
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    while True:
        with suppress(FileExistsError):
            (folder := parent / next(names)).mkdir()
            return folder


def _save(document: dict[str, Any], path: Path) -> None:
    try:
        write_atomically(path, json.dumps(document, indent=2).encode() + b"\n")
    except OSError as error:  # The results have been paid for, and can still be shown.
        logging.getLogger("harnessdoc").warning("the results could not be saved to %s: %s", path, error.strerror)


def _arm(variant: Variant, index: int, record: Record) -> Arm:
    by_case = defaultdict(list)
    for case, runs in record.rounds:
        by_case[case.cluster].append((runs[index].cost, runs[index].success))
    means = np.array([np.mean(runs, axis=0) for runs in by_case.values()]).reshape(-1, 2)
    return Arm(variant, [each.runs[index] for each in record.rounds], paired.Side(*means.T))


def _change(experiment: Experiment, record: Record, baseline: Arm, arm: Arm) -> Change:
    lines = list(dict.fromkeys(each.case.cluster for each in record.rounds))
    gained, lost = paired.gains_and_losses(baseline.side, arm.side) if lines else (0.0, 0.0)
    success = paired.success_change(gained, lost, len(lines)) if lines else _NOTHING_KNOWN
    blockers = [
        f"{counted(unpriced, 'call')} of {each.variant.name} could not be priced."
        for each in (baseline, arm)
        if (unpriced := each.total("unpriced_calls"))
    ]
    cost = None if blockers else paired.cost_change(baseline.side, arm.side)
    judgement = judge(success, cost, max_drop=experiment.max_drop, tasks=len(lines), all_spend_known=not blockers)
    if _share_replies(baseline, arm):
        blockers.append(
            "Each side ran without a model on cases for which the other needed one, as if they shared a cache of"
            " replies. Switch the application's cache off."
        )
        judgement = Judgement("INCONCLUSIVE", "INCONCLUSIVE", "UNCLEAR")
        return Change(judgement, _NOTHING_KNOWN, None, None, [], blockers)
    if record.stopped:
        # The run that met the budget is left out, and it may be the one in which the variant ran away.
        blockers.append("The experiment did not finish.")
        judgement = judgement if judgement.verdict == "REJECT" else judgement._replace(verdict="INCONCLUSIVE")
    if len(lines) < MINIMUM_TASKS:
        blockers.append(f"{counted(len(lines), 'case')} ran, and a verdict needs {MINIMUM_TASKS}.")
    needed = None
    if lines and judgement.verdict == judgement.quality == "INCONCLUSIVE":
        needed = tasks_to_settle(lambda cases: paired.success_change(gained, lost, cases), experiment.max_drop)
    worse = [
        line for line, is_worse in zip(lines, arm.side.successes < baseline.side.successes, strict=True) if is_worse
    ]
    return Change(judgement, success, cost, needed, worse, blockers)


def _share_replies(baseline: Arm, arm: Arm) -> bool:
    """Then whichever goes second is given the other's answer for nothing, and any variant looks as good."""
    asked = {(before.asked_a_model, after.asked_a_model) for before, after in zip(baseline.runs, arm.runs, strict=True)}
    return {(True, False), (False, True)} <= asked


def _arm_json(arm: Arm) -> dict[str, Any]:
    return {
        "name": arm.variant.name,
        "runs": len(arm.runs),
        "calls": arm.total("calls"),
        "cost_usd": dollars(arm.total("cost")),
        "unpriced_calls": arm.total("unpriced_calls"),
        "cut_off_replies": arm.total("cut_off"),
        "errors": dict(arm.errors),
        "success_rate": arm.success_rate,
        "cost_per_success": arm.cost_per_success and dollars(arm.cost_per_success),
        "notes": list(notes(arm)),
    }


def _change_json(change: Change) -> dict[str, Any]:
    intervals = {"success_change": change.success_change, "cost_change": change.cost_change}
    return {
        **change.judgement._asdict(),
        **{name: each and Interval(*map(dollars, each))._asdict() for name, each in intervals.items()},
        "cases_needed": change.cases_needed,
        "worse_lines": change.worse_lines,
        "blockers": change.blockers,
    }
