"""What a window of logs cost: in all, by model, site and day, and for each successful task."""

import os
from collections.abc import Sequence
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import TTL_RATES, Parts
from harnessdoc.proof.ledger import price_table
from harnessdoc.proof.spend import UNDATED_DAY, Spend, UnpricedModel, grouped, total, unpriced_models
from harnessdoc.proof.statistics import Interval, cost_per_success, wilson
from harnessdoc.proof.window import Window, window_of
from harnessdoc.usage.logs import Logs, read_logs
from harnessdoc.usage.outcomes import read_outcomes
from harnessdoc.usage.records import Skipped
from harnessdoc.usage.table import Integers


class Outcomes(NamedTuple):
    tasks: Integers  # Those with one known outcome, by their number in the table.
    successes: list[bool]
    contradictory: list[str]  # Tasks said both to have succeeded and to have failed. They have no known outcome.
    unmatched: int  # Tasks in the outcomes file that these logs never name. They are left out.
    files: frozenset[str]  # The real paths of the files that give only outcomes.


class TaskCosts(NamedTuple):
    mean: float
    median: float
    p90: float


def measure(
    paths: Sequence[str | os.PathLike[str]],
    outcomes: Path | None = None,
    task_key: str = "task_id",
    root: Path = Path(),
) -> "Measurement":
    """Read files, folders and "-" for stdin, and price them with `root`'s prices.

    Raises HarnessdocError for a path with no usage, or a bad outcomes or prices file.
    """
    prices = Prices(root)
    logs = read_logs([os.fspath(path) for path in paths], task_key)
    return Measurement(logs, _outcomes(logs, outcomes, task_key), prices)


class Measurement:
    """Every cost leaves out unpriced requests, so it is a lower bound unless `total.unpriced_requests` is zero.

    A site is the text that the log gives, and a site or model that it does not give is "".
    """

    def __init__(self, logs: Logs, outcomes: Outcomes, prices: Prices, on: date | None = None) -> None:
        self._logs = logs
        self._ledger = price_table(logs.table, prices, on)
        charges = self._ledger.charges
        self.prices = prices
        self.outcomes = outcomes

        # The breakdowns have the costliest first, but for the days, which are in order.
        self.by_site_and_model = grouped(((site, each.terms.model), each.spend) for site, each in charges)
        self.by_site = grouped((site, spend) for (site, _), spend in self.by_site_and_model.items())
        self.by_model = grouped((model, spend) for (_, model), spend in self.by_site_and_model.items())
        self.by_day = dict(sorted(grouped((each.terms.day_name, each.spend) for _, each in charges).items()))
        self.total: Spend = total(self.by_model.values())
        self.unpriced: list[UnpricedModel] = unpriced_models(each for _, each in charges)
        self.undated_requests = self.by_day.get(UNDATED_DAY, Spend()).requests

        self.skipped_lines = logs.skipped_lines
        self.skipped: list[Skipped] = logs.skipped  # The first hundred.
        self.other_lines = logs.other_lines  # JSON that holds neither usage nor an outcome.
        self.other_files = logs.other_files
        self.duplicates = logs.table.duplicates

        # One item for each task with a known outcome.
        self.task_costs: list[float] = self._ledger.task_costs[outcomes.tasks].tolist()
        self.task_successes = outcomes.successes
        self.tasks_with_unpriced_requests = int(np.count_nonzero(self._ledger.task_unpriced[outcomes.tasks]))
        self.tasks_without_requests = int(np.sum(self._ledger.task_requests[outcomes.tasks] == 0))
        # The first task stands for requests that name none.
        self.tasks_without_outcome = int(np.count_nonzero(np.delete(self._ledger.task_requests, outcomes.tasks)[1:]))
        self.cost_without_outcome = float(np.delete(self._ledger.task_costs, outcomes.tasks).sum())

    def repriced(self, on: date) -> "Measurement":
        """The same requests at the prices of one day."""
        return Measurement(self._logs, self.outcomes, self.prices, on)

    @property
    def tasks(self) -> list[tuple[float, bool]]:
        return list(zip(self.task_costs, self.task_successes, strict=True))

    def task_names(self, *, with_requests: bool) -> set[str]:
        """Of the tasks with a known outcome, those that made a request, or those that made none."""
        tasks, names = self.outcomes.tasks, self._logs.table.tasks.values
        return {names[task] for task in tasks[(self._ledger.task_requests[tasks] > 0) == with_requests].tolist()}

    @property
    def site_models(self) -> dict[str, tuple[str, ...]]:
        models: dict[str, tuple[str, ...]] = {}
        for site, model in sorted(self.by_site_and_model):
            if site and model:
                models[site] = (*models.get(site, ()), model)
        return models

    def by_site_and_tier(self) -> dict[tuple[str, str], Spend]:
        return grouped(((site, each.terms.tier), each.spend) for site, each in self._ledger.charges)

    def request_times(self, site: str, model: str) -> Integers:
        """Seconds since 1970, in order, of the dated requests from a site to a model."""
        times = self._logs.table.times[self._rows(site, model)]
        return np.sort(times[times != 0])

    def long_lived_writes(self, site: str, model: str) -> Parts:
        """The tokens that a site wrote to a model's cache for longer than the default, by the name of their rate."""
        columns, rows = self._logs.table.parts, self._rows(site, model)
        sums = ((name, int(columns[name][rows].sum())) for name in TTL_RATES if name in columns)
        return tuple(part for part in sums if part[1])

    def _rows(self, site: str, model: str) -> Integers:
        table = self._logs.table
        of_model = np.array([kind.model == model for kind in table.kinds.values])[table.kinds.rows]
        return np.flatnonzero(of_model & (table.sites.rows == table.sites.values.index(site)))

    @cached_property
    def window(self) -> Window | None:
        return window_of(self._logs.table.times)

    def per_30_days(self, cost: float) -> float | None:
        """Scale a cost in this window to a month. None where the window is too thin to tell."""
        return cost * 30 / self.window.days if self.window and not self.window.too_thin else None

    @cached_property
    def success_rate(self) -> Interval | None:
        return wilson(sum(self.task_successes), len(self.task_successes)) if self.task_successes else None

    @cached_property
    def cost_per_success(self) -> Interval | None:
        """None without a success and two tasks, or if none of the tasks' spend is known."""
        return cost_per_success(self.task_costs, self.task_successes) if self._has_task_spend else None

    @cached_property
    def cost_per_task(self) -> TaskCosts | None:
        if not self._has_task_spend:
            return None
        costs = self._ledger.task_costs[self.outcomes.tasks]
        return TaskCosts(float(costs.mean()), *np.quantile(costs, [0.5, 0.9]).tolist())

    @property
    def _has_task_spend(self) -> bool:
        tasks = self.outcomes.tasks
        return bool(np.any(self._ledger.task_requests[tasks] > self._ledger.task_unpriced[tasks]))


def _outcomes(logs: Logs, file: Path | None, task_key: str) -> Outcomes:
    names = logs.table.tasks.values
    said = np.zeros((2, len(names)), bool)  # Whether each task was said to fail, and to succeed.
    said[0, logs.table.failed] = said[1, logs.table.succeeded] = True
    unmatched = set()
    if file:
        numbers = {name: number for number, name in enumerate(names)}
        for task, success in read_outcomes(file, task_key, numbers):
            if task in numbers:
                said[int(success), numbers[task]] = True
            else:  # One file may cover several windows.
                unmatched.add(task)
    known = np.flatnonzero(said[0] != said[1])
    contradictory = sorted(names[number] for number in np.flatnonzero(said[0] & said[1]))
    files = frozenset(os.path.realpath(each) for each in [file, *logs.outcome_files] if each)
    return Outcomes(known, said[1, known].tolist(), contradictory, len(unmatched), files)
