"""Runs an experiment: one process for each variant, taking turns case by case."""

import math
import random
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from harnessdoc.errors import HarnessdocError
from harnessdoc.log import UsageLogger
from harnessdoc.proof.experiment.child import Child
from harnessdoc.proof.experiment.definition import Case, Experiment, Variant
from harnessdoc.proof.experiment.processes import ELSEWHERE, ELSEWHERE_STATUS, GRACE_SECONDS

_TRIAL_RUNS = 5  # If the baseline has had no answer from a model by then, something is amiss.


class Stopped(NamedTuple):
    kind: Literal["budget", "unpriced", "error", "interrupted"]
    reason: str


@dataclass
class Run:
    """One case under one variant, or what the application did as it was imported."""

    success: bool = False
    error: str | None = None  # The type and place of what was raised.
    cost: float = 0.0
    calls: int = 0  # Answered by a model.
    changed_calls: int = 0
    unpriced_calls: int = 0
    cut_off: int = 0
    statuses: Counter[int] = field(default_factory=Counter)  # Of the calls that failed.

    @property
    def asked_a_model(self) -> bool:
        return bool(self.calls or self.unpriced_calls or self.statuses)


class Round(NamedTuple):
    case: Case
    runs: list[Run]  # One for each variant, in the experiment's order.


@dataclass
class Record:
    """All that happened. Spend includes checks, imports and a round that was not finished."""

    budget: float
    rounds: list[Round] = field(default_factory=list)
    spent: float = 0.0
    held: float = 0.0  # The most that calls whose answers were lost can have cost.
    unpriced_calls: int = 0
    stopped: Stopped | None = None

    @property
    def left(self) -> float:
        return self.budget - self.spent - self.held


def replay(
    experiment: Experiment,
    budget: float,
    folder: Path,
    *,
    allow_unpriced: bool,
    progress: Callable[[Record], object],
    is_interrupted: Callable[[], bool],
) -> Record:
    """Log each variant's usage and outcomes in `folder`, and call `progress` after each run."""
    if not 0 < budget < math.inf:
        raise HarnessdocError("the budget must be a positive number of dollars")
    record = Record(budget)
    processes: list[_Process] = []
    try:
        processes += (_Process(each, folder, record, is_interrupted) for each in experiment.variants)
        for process in processes:
            process.load(experiment, allow_unpriced)
        for repeat in range(experiment.repeats):
            for number, case in enumerate(experiment.cases):
                runs = {}
                for index in _turns(len(processes), number + repeat):
                    runs[index] = processes[index].run(number, f"line-{case.line}-repeat-{repeat + 1}")
                    progress(record)
                record.rounds.append(Round(case, [runs[index] for index in sorted(runs)]))
                if len(record.rounds) == min(_TRIAL_RUNS, len(experiment.cases) * experiment.repeats):
                    _require_an_answer(record)
    except _Halt:
        pass
    finally:
        for process in processes:
            process.dismiss()
        deadline = time.monotonic() + GRACE_SECONDS
        for process in processes:
            process.end(deadline)
    return record


def _turns(variants: int, round_number: int) -> list[int]:
    """Who goes first pays for a shared cache entry, and who follows reads it. So each order is followed by its reverse.

    A rotation would not do: of three variants, one would be ahead of its neighbour two times in three.
    """
    order = list(range(variants))
    if pair := round_number // 2:  # The baseline goes first of all, so a fault is first seen in the code as it is.
        random.Random(pair).shuffle(order)
    return order[::-1] if round_number % 2 else order


def _require_an_answer(record: Record) -> None:
    runs = [each.runs[0] for each in record.rounds]
    if any(run.calls or run.unpriced_calls for run in runs):
        return
    causes = [*filter(None, [runs[-1].error]), *(f"HTTP {status}" for status in runs[-1].statuses)]
    cure = "put a case that needs the model first, and call it in the same process"
    if causes:
        cure = "see that the provider's key is set, and call the function yourself to read the error"
    seen = f" ({', '.join(causes)})" if causes else ""
    record.stopped = Stopped("error", f"no model answered the baseline in its first runs{seen}; {cure}")
    raise _Halt


class _Halt(Exception):
    """The record says why."""


class _Process:
    def __init__(self, variant: Variant, folder: Path, record: Record, is_interrupted: Callable[[], bool]) -> None:
        self._variant, self._record, self._is_interrupted = variant, record, is_interrupted
        self._log = UsageLogger(folder / f"{variant.name}.jsonl")
        self._in_flight = 0
        self._has_turn = False
        self._is_stopped = False  # It starts no more calls.
        self._run = Run()
        self._task: str | None = None
        self._child = Child(variant.env)

    def dismiss(self) -> None:
        if self._has_turn and not self._is_stopped:
            self._child.kill()
        self._child.dismiss()

    def end(self, deadline: float) -> None:
        for event in self._child.last_events(deadline):
            if self._has_turn:
                self._note(event)
        self._record.unpriced_calls += self._in_flight

    def load(self, experiment: Experiment, allow_unpriced: bool) -> None:
        setup = {
            "root": str(experiment.root),
            "import_paths": list(map(str, experiment.import_paths)),
            "call": experiment.call,
            "check": experiment.check,
            "cases": [(case.line, case.input, case.expected) for case in experiment.cases],
            "allow_unpriced": allow_unpriced,
            "model_overrides": self._variant.model_overrides,
            "max_tokens": self._variant.max_tokens,
            "kwargs": self._variant.kwargs,
        }
        self._order(setup, task=None)

    def run(self, case: int, task: str) -> Run:
        run = self._order({"case": case}, task)
        self._log.outcome(task, run.success)
        return run

    def _order(self, order: dict[str, Any], task: str | None) -> Run:
        run, record = Run(), self._record
        self._run, self._task = run, task
        self._heed_interrupt()
        self._has_turn = True
        self._child.order(order | {"left": record.left})
        while (status := self._child.status) is None:
            self._heed_interrupt()
            if event := self._child.next_event():
                self._note(event)
                if event["event"] == "end" and not record.stopped:
                    run.success, run.error, self._has_turn = event.get("success", False), event.get("error"), False
                    return run
            if record.stopped and not self._in_flight:
                raise _Halt
        reason = ELSEWHERE if status == ELSEWHERE_STATUS else f"its process ended with status {status}"
        record.stopped = record.stopped or Stopped("error", f"{self._variant.name}: {reason}")
        raise _Halt

    def _heed_interrupt(self) -> None:
        if self._is_interrupted():
            self._record.stopped = Stopped("interrupted", "it was interrupted")
            raise _Halt

    def _note(self, event: dict[str, Any]) -> None:
        match event["event"]:
            case "sent":
                self._in_flight += 1
            case "call":
                self._in_flight -= 1
                self._count(event)
            case "unseen":
                self._run.unpriced_calls += 1
                self._record.unpriced_calls += 1
            case "stop":
                where = "" if event["kind"] == "budget" else f"{self._variant.name}: "
                self._record.stopped = self._record.stopped or Stopped(event["kind"], where + event["reason"])
                self._is_stopped = True

    def _count(self, call: dict[str, Any]) -> None:
        record, run, cost = self._record, self._run, call["cost"]
        record.spent += cost or 0.0
        record.held += call["held"]
        record.unpriced_calls += cost is None
        if line := call["line"]:
            self._log.write(line | {"task_id": None if call["checking"] else self._task})
        if not call["checking"]:
            run.cost += cost or 0.0
            run.calls += line is not None
            run.changed_calls += call["changed"]
            run.unpriced_calls += cost is None
            run.cut_off += call["cut_off"]
            if (call["status"] or 0) >= 300:
                run.statuses[call["status"]] += 1
