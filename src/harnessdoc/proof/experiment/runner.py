"""Runs an experiment: one process for each variant, taking turns case by case."""

import json
import math
import os
import random
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from io import BufferedReader
from pathlib import Path
from typing import Any, Literal, NamedTuple

from harnessdoc.errors import HarnessdocError
from harnessdoc.log import UsageLogger
from harnessdoc.proof.experiment.definition import Case, Experiment, Variant
from harnessdoc.proof.experiment.interrupts import Interrupts
from harnessdoc.proof.experiment.processes import ELSEWHERE, ELSEWHERE_STATUS, GRACE_SECONDS, kill_worker, unread_lines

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
    interrupts: Interrupts,
) -> Record:
    """Log each variant's usage and outcomes in `folder`, and call `progress` after each run. Ctrl-C only ends it."""
    if not 0 < budget < math.inf:
        raise HarnessdocError("the budget must be a positive number of dollars")
    record = Record(budget)
    try:
        with ExitStack() as stack:
            started = (_Process(each, folder, record, interrupts) for each in experiment.variants)
            processes = list(map(stack.enter_context, started))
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
    except KeyboardInterrupt:
        record.stopped = Stopped("interrupted", "it was interrupted")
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
    """Ctrl-C is heeded only while waiting for the worker, so no event is lost between the pipe and the record."""

    def __init__(self, variant: Variant, folder: Path, record: Record, interrupts: Interrupts) -> None:
        self._variant, self._record, self._interrupts = variant, record, interrupts
        self._log = UsageLogger(folder / f"{variant.name}.jsonl")
        self._in_flight = 0
        self._busy = False
        self._run = Run()
        self._task: str | None = None
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "harnessdoc.proof.experiment.worker"],
            env=os.environ | variant.env,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the runner, and not for an application that might swallow it.
        )
        assert self._child.stdin and isinstance(self._child.stdout, BufferedReader)
        self._orders, self._events = self._child.stdin, self._child.stdout

    def __enter__(self) -> "_Process":
        return self

    def __exit__(self, raised: type[BaseException] | None, *_: object) -> None:
        is_cut_short = self._busy and raised is not _Halt
        if not is_cut_short:
            with suppress(OSError):
                self._orders.close()
            with suppress(subprocess.TimeoutExpired):
                self._child.wait(GRACE_SECONDS)
        kill_worker(self._child.pid)
        self._child.wait()
        with suppress(OSError):
            self._orders.close()
        with self._events:
            for line in unread_lines(self._events) if is_cut_short else ():
                self._note(json.loads(line))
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
        with self._interrupts.one_allowed(), suppress(BrokenPipeError):  # Its end is noticed below.
            self._busy = True
            self._orders.write(json.dumps(order | {"left": record.left}).encode() + b"\n")
            self._orders.flush()
        for event in iter(self._next_event, None):
            self._note(event)
            if event["event"] == "end" and not record.stopped:
                run.success, run.error, self._busy = event.get("success", False), event.get("error"), False
                return run
            if record.stopped and not self._in_flight:
                raise _Halt
        with self._interrupts.one_allowed():
            status = self._child.wait()
        reason = ELSEWHERE if status == ELSEWHERE_STATUS else f"its process ended with status {status}"
        record.stopped = record.stopped or Stopped("error", f"{self._variant.name}: {reason}")
        raise _Halt

    def _next_event(self) -> Any:
        with self._interrupts.one_allowed():
            self._events.peek()
        line = self._events.readline()
        return json.loads(line) if line else None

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
                self._record.stopped = Stopped(event["kind"], where + event["reason"])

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
