"""`harnessdoc experiment`"""

import argparse
import math
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tqdm import tqdm

from harnessdoc.cli import INTERRUPTED
from harnessdoc.cli import spend_text as text
from harnessdoc.errors import HarnessdocError
from harnessdoc.lint.root import find_root
from harnessdoc.proof.experiment import plan as planning
from harnessdoc.proof.experiment.definition import FILE_NAME, Variant, read_experiment
from harnessdoc.proof.experiment.results import Arm, Change, Results, as_json, notes, run_experiment
from harnessdoc.proof.experiment.runner import Record
from harnessdoc.proof.figures import money, money_change, percent, points, with_bounds
from harnessdoc.terminal import counted, note, printable

_MOST_LINES = 10
_ENDING_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    plan = actions.add_parser("plan", help="show the runs and their estimated cost, and call nothing")
    replay = actions.add_parser("run", help="replay the cases through your code, calling the real models")
    for action in (plan, replay):
        action.add_argument("file", nargs="?", type=Path, metavar="FILE", help=f"default: the project's {FILE_NAME}")
        action.add_argument("--json", action="store_true", help="print JSON")
    replay.add_argument("--budget", required=True, type=_budget, metavar="USD", help="no call starts once it is spent")
    replay.add_argument("--yes", action="store_true", help="do not ask before spending")
    replay.add_argument(
        "--allow-unpriced", action="store_true", help="let calls with no price go by, outside the budget"
    )
    replay.add_argument(
        "--out", type=Path, metavar="DIR", help="where to keep results (default: .harnessdoc/experiments)"
    )


def run(args: argparse.Namespace) -> int:
    file = args.file or Path(os.path.relpath(find_root(Path.cwd()) / FILE_NAME))
    plan = planning.make_plan(read_experiment(file))
    if args.action == "plan":
        text.print_result(planning.as_json(plan) if args.json else _plan_sections(plan), plan.prices)
        return 0

    print(*_plan_sections(plan), sep="\n\n", end="\n\n", file=sys.stderr)
    if (plan.total.low or 0) > args.budget:
        note(f"warning: a budget of {money(args.budget)} is below the lowest estimate, so the run would stop early")
    if not args.yes:
        _ask(f"Run your code against the real models, for up to {money(args.budget)}? [y/N] ")
    with _signals_noted() as signals:
        results = _replay(plan, args, is_interrupted=lambda: bool(signals))
        try:
            text.print_result(as_json(results) if args.json else _result_sections(results), plan.prices)
            sys.stdout.flush()
        except OSError as error:
            if not signals:
                raise
            raise KeyboardInterrupt from error  # The terminal has closed.
    return _exit_code(results)


def _replay(plan: planning.Plan, args: argparse.Namespace, is_interrupted: Callable[[], bool]) -> Results:
    with tqdm(total=plan.experiment.runs, unit="run", leave=False, disable=None) as bar:

        def progress(record: Record) -> None:
            bar.set_postfix_str(f"{money(record.spent)} of {money(record.budget)}", refresh=False)
            bar.update()

        return run_experiment(
            plan.experiment,
            args.budget,
            allow_unpriced=args.allow_unpriced,
            folder=args.out,
            progress=progress,
            is_interrupted=is_interrupted,
        )


def _ask(question: str) -> None:
    print(question, end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not (answer and sys.stdin.isatty()):  # Nothing has ended the question's line.
        print(file=sys.stderr)
    if answer.strip().lower() not in ("y", "yes"):
        raise HarnessdocError("nothing was run; answer y, or pass --yes")


@contextmanager
def _signals_noted() -> Iterator[list[int]]:
    """Ctrl-C, a cancelled CI job or a closed terminal ends the spending, but not the saving of what was paid for."""
    came: list[int] = []
    with ExitStack() as stack:
        for each in signal.Signals:
            if each.name in _ENDING_SIGNALS and signal.getsignal(each) != signal.SIG_IGN:  # As under nohup.
                earlier = signal.signal(each, lambda number, _: came.append(number))
                stack.callback(signal.signal, each, earlier)
        yield came


def _exit_code(results: Results) -> int:
    kind, reason = results.record.stopped or (None, None)
    if kind == "unpriced":
        raise HarnessdocError(f"{reason}; add a missing price to harnessdoc.pricing.json, or pass --allow-unpriced")
    if kind == "error":
        raise HarnessdocError(reason)
    if kind == "interrupted":
        return INTERRUPTED
    return 0 if any(change.judgement.verdict == "SHIP" for change in results.changes) else 1


def _plan_sections(plan: planning.Plan) -> list[str]:
    experiment = plan.experiment
    sizes = (len(experiment.cases), "case"), (experiment.repeats, "repeat"), (len(experiment.variants), "variant")
    heading = f"{experiment.name}: {' x '.join(counted(*size) for size in sizes)} = {experiment.runs:,} runs"
    rows = [
        (variant.name, _changes(variant), _range(estimate))
        for variant, estimate in zip(experiment.variants, plan.estimates, strict=True)
    ]
    table = text.table([("Variant", "Changes", "Estimated cost"), *rows, ("All", "", _range(plan.total))], names=2)
    remarks = [planning.BASIS, *(f"Warning: {warning}" for warning in plan.warnings)]
    return [printable(f"{heading} of {experiment.call}"), table, "\n".join(map(printable, remarks))]


def _changes(variant: Variant) -> str:
    """Values of `env` and `kwargs` may be keys or prompts, so only their names are shown."""
    changes = [f"{old} -> {new}" for old, new in variant.model_overrides.items()]
    changes += [f"max_tokens {variant.max_tokens}"] if variant.max_tokens else []
    return ", ".join([*changes, *(f"{name}=" for name in variant.kwargs), *(f"${name}" for name in variant.env)]) or "-"


def _range(estimate: planning.Estimate) -> str:
    if estimate.low is None:
        return "unknown"
    return f"{money(estimate.low)} " + ("or more" if estimate.high is None else f"to {money(estimate.high)}")


def _result_sections(results: Results) -> Iterator[str]:
    record, (baseline, *others) = results.record, results.arms
    if record.rounds:
        verdicts = ["", *(change.judgement.verdict for change in results.changes)]
        header = "Variant", "Runs", "Success", "Cost per success", "Spend", "Cut off", "Verdict"
        yield text.table([header, *((*_row(arm), each) for arm, each in zip(results.arms, verdicts, strict=True))])
        yield "\n".join(printable(f"{baseline.variant.name}: {remark}") for remark in notes(baseline))
        for arm, change in zip(others, results.changes, strict=True):
            yield "\n  ".join(map(printable, _verdict_lines(results, arm, change)))
    unpriced = f", and {counted(record.unpriced_calls, 'call')} of unknown cost" if record.unpriced_calls else ""
    lines = [f"Stopped early: {record.stopped.reason}."] if record.stopped else []
    lines.append(f"Spent {money(record.spent)} of {money(record.budget)}{unpriced}.")
    yield "\n".join(map(printable, [*lines, f"Results and usage logs: {os.path.relpath(results.folder)}"]))


def _row(arm: Arm) -> tuple[str, ...]:
    return (
        arm.variant.name,
        f"{len(arm.runs):,}",
        percent(arm.success_rate),
        "unknown" if arm.cost_per_success is None else money(arm.cost_per_success),
        money(arm.total("cost")) + " + unpriced" * bool(arm.total("unpriced_calls")),
        f"{arm.total('cut_off'):,}",
    )


def _verdict_lines(results: Results, arm: Arm, change: Change) -> Iterator[str]:
    verdict, quality, cost = change.judgement
    yield f"{arm.variant.name}: {verdict}"
    amount = f", {with_bounds(change.cost_change, money_change)} per success" if change.cost_change else ""
    yield f"Cost: {cost}{amount}."
    success = with_bounds(change.success_change, lambda share: f"{share * 100:+.1f} pt")
    yield f"Quality: {quality}, {success}, where it may drop by {points(results.experiment.max_drop)}."
    yield from change.blockers
    if change.cases_needed:
        yield f"If these success rates hold, about {change.cases_needed:,} cases would settle quality."
    if worse := change.worse_lines:
        shown = ", ".join(map(str, worse[:_MOST_LINES])) + " and others" * (len(worse) > _MOST_LINES)
        yield f"Did worse on {counted(len(worse), 'case')}: {results.experiment.cases_path.name}, line {shown}."
    yield from notes(arm)


def _budget(given: str) -> float:
    try:
        amount = float(given.removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 < amount < math.inf:
        raise argparse.ArgumentTypeError(f"{given!r} is not a positive number of dollars, such as 2.50")
    return amount
