"""Prices a table of requests: by site for the breakdowns, and one by one for the tasks."""

from datetime import date
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Tokens, Unpriced, cost_at
from harnessdoc.proof.spend import DAY, HALF_HOUR, Charge, Terms, charge, context_floors
from harnessdoc.usage.table import Integers, Table


class Ledger(NamedTuple):
    charges: list[tuple[str, Charge]]  # With the site of each.
    task_costs: NDArray[np.float64]  # By the task's number in the table.
    task_requests: Integers
    task_unpriced: Integers


def price_table(table: Table, prices: Prices, on: date | None) -> Ledger:
    """Each request at the prices of its own day, or all at those of `on`."""
    kinds = table.kinds
    contexts, half_hours = _contexts_and_half_hours(table, prices)
    days = table.times // DAY
    # A request with a part that has no price must not take others with it.
    shapes = [(column > 0).astype(np.int64) for column in (table.tokens[-1], *table.parts.values())]
    groups, examples = _groups([kinds.rows, days, contexts, half_hours, *shapes, table.sites.rows])
    sizes = np.bincount(groups)
    columns = [*table.tokens, *table.parts.values()]
    sums = np.array([np.bincount(groups, column) for column in columns]).astype(np.int64).T.tolist()

    charges = []
    unit_costs = np.zeros((len(columns) + 1, len(examples)))
    known_units: dict[tuple[Terms, int], list[float]] = {}
    for group, (row, size, used) in enumerate(zip(examples.tolist(), sizes.tolist(), sums, strict=True)):
        kind = kinds.values[kinds.rows[row]]
        logged = Terms.of(kind.model, kind.tier, int(days[row]), int(half_hours[row]), int(contexts[row]))
        terms = logged._replace(day=on or logged.day)
        parts = tuple((name, count) for name, count in zip(table.parts, used[4:], strict=True) if count)
        priced = charge(terms, size * kind.requests, Tokens(*used[:4]), parts, prices)
        charges.append((table.sites.values[table.sites.rows[row]], priced._replace(terms=logged)))
        if priced.spend.cost_usd:
            if (terms, kind.requests) not in known_units:
                known_units[terms, kind.requests] = _unit_costs(terms, kind.requests, list(table.parts), prices)
            unit_costs[:, group] = known_units[terms, kind.requests]

    costs = unit_costs[-1][groups]
    for units, column in zip(unit_costs, columns, strict=False):
        costs += units[groups] * column
    is_unpriced = np.array([each.unpriced_reason is not None for _, each in charges], bool)
    tasks, count = table.tasks.rows, len(table.tasks.values)
    return Ledger(
        charges,
        np.bincount(tasks, costs, count).astype(np.float64),
        np.bincount(tasks, minlength=count),
        np.bincount(tasks[is_unpriced[groups]], minlength=count),
    )


def _contexts_and_half_hours(table: Table, prices: Prices) -> tuple[Integers, Integers]:
    """For each request, its Terms.context, and its half hour of the day, or -1 where that does not matter."""
    kinds = table.kinds
    stated = np.array([kind.context for kind in kinds.values], np.int64)[kinds.rows]
    sizes = np.where(stated < 0, table.tokens[:3].sum(axis=0), stated)
    models = {kind.model for kind in kinds.values}
    floors = np.array(context_floors(models, prices))
    contexts = floors[np.searchsorted(floors, sizes, side="right") - 1]
    hourly = {model for model in models if prices.varies_by_hour(model)}
    half_hours = np.full(len(sizes), -1)
    if hourly:
        rows = np.array([kind.model in hourly for kind in kinds.values])[kinds.rows] & (table.times != 0)
        half_hours[rows] = table.times[rows] % DAY // HALF_HOUR
    return contexts, half_hours


def _groups(columns: list[Integers]) -> tuple[Integers, Integers]:
    """A number for each row, equal where all columns are, and a row of each number."""
    groups, count = np.zeros(len(columns[0]), np.int64), 1
    for column in columns:
        if len(column) and (width := int(column.max() - column.min()) + 1) > 1:
            if count * width > 2**22:
                groups, count = _renumber(groups, count)
                column, width = _renumber(column - column.min(), width)
            groups, count = groups * width + (column - column.min()), count * width
    groups, count = _renumber(groups, count)
    examples = np.zeros(count, np.int64)
    examples[groups] = np.arange(len(groups))
    return groups, examples


def _renumber(numbers: Integers, limit: int) -> tuple[Integers, int]:
    """Close the gaps between numbers below `limit`: by counting where that is small, since sorting is slower."""
    if limit > 2**22:
        distinct, dense = np.unique(numbers, return_inverse=True)
        return dense, len(distinct)
    is_used = np.bincount(numbers, minlength=1) > 0
    return (np.cumsum(is_used) - 1)[numbers], int(is_used.sum())


def _unit_costs(terms: Terms, requests: int, parts: list[str], prices: Prices) -> list[float]:
    """Cost is linear in the counts: what one more of each kind of token and part adds, then the request itself."""
    rates = terms.rates(prices)

    def added(tokens: Tokens, part: str = "") -> float:
        try:
            return cost_at(rates, tokens, ((part, 1),) if part else (), requests=0).total
        except Unpriced:  # A priced request used none.
            return 0.0

    return [
        *(added(Tokens(**{kind: 1})) for kind in Tokens._fields),
        *(added(Tokens(), part) for part in parts),
        cost_at(rates, Tokens(), requests=requests).total,
    ]
