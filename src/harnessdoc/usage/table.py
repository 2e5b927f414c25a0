"""Requests as columns, so that millions of them are small, and quick to deduplicate and sum."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, compress, count
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from harnessdoc.usage.records import Request

Integers = NDArray[np.int64]


class Kind(NamedTuple):
    model: str
    tier: str
    context: int
    requests: int


class Names(NamedTuple):
    """A column of repeated values: each once, and the index of every row's."""

    values: list[Any]
    rows: Integers


class Batch(NamedTuple):
    """Some requests and outcomes, on their way from the process that read them."""

    ids: bytes  # As MessagePack, which is quicker than pickle.
    kinds: Names
    tasks: Names  # Of the requests, then of the successes, then of the failures.
    sites: Names
    times: Integers
    tokens: Integers
    parts: dict[str, Integers]
    successes: int


class Table(NamedTuple):
    """Every request, once. The first task and the first site are "", for requests that have none."""

    kinds: Names
    tasks: Names
    sites: Names
    times: Integers  # Seconds since 1970, or zero.
    tokens: Integers  # One row for each kind of token.
    parts: dict[str, Integers]
    duplicates: int
    succeeded: Integers  # Tasks, by their index.
    failed: Integers


def batch_of(requests: Sequence[Request], succeeded: Sequence[str] = (), failed: Sequence[str] = ()) -> Batch:
    size = len(requests)
    parts: dict[str, Integers] = defaultdict(lambda: np.zeros(size, np.int64))
    for row, used in compress(enumerate(all_parts := [request.parts for request in requests]), all_parts):
        for name, amount in used:
            parts[name][row] = amount
    kinds = (
        [request.model for request in requests],
        [request.tier for request in requests],
        [request.context for request in requests],
        [request.requests for request in requests],
    )
    tokens = (
        [request.uncached_input for request in requests],
        [request.cache_read for request in requests],
        [request.cache_write for request in requests],
        [request.output for request in requests],
    )
    return Batch(
        ids=msgspec.msgpack.encode([request.id for request in requests]),
        kinds=_names(zip(*kinds, strict=True)),
        tasks=_names(chain([request.task for request in requests], succeeded, failed)),
        sites=_names([request.site for request in requests]),
        times=np.fromiter([request.time for request in requests], np.float64, size).astype(np.int64),
        tokens=np.array([np.fromiter(column, np.int64, size) for column in tokens]),
        parts=dict(parts),
        successes=len(succeeded),
    )


def _names(values: Iterable[Any]) -> Names:
    numbering = Numbering()
    rows = numbering.of(values)
    return Names(list(numbering.numbers), rows)


class Numbering:
    """Numbers values in the order in which they are first seen."""

    def __init__(self, *first: Any) -> None:
        self.numbers: dict[Any, int] = defaultdict(count().__next__)
        self.of(first)

    def of(self, values: Iterable[Any]) -> Integers:
        return np.fromiter(map(self.numbers.__getitem__, values), np.int64)


class TableBuilder:
    def __init__(self) -> None:
        self._tasks = Numbering("")
        self._kinds = Numbering()
        self._sites = Numbering("")
        self._columns: dict[str, list[NDArray[Any]]] = defaultdict(list)
        self._parts: list[dict[str, Integers]] = []

    def add(self, batch: Batch) -> None:
        size = len(batch.times)
        tasks = self._tasks.of(batch.tasks.values)[batch.tasks.rows]
        self._columns["succeeded"].append(tasks[size : size + batch.successes])
        self._columns["failed"].append(tasks[size + batch.successes :])
        # Ids are kept as 64-bit hashes, and "" hashes to zero. Among ten million, two collide once in 400,000 runs.
        self._columns["ids"].append(np.fromiter(map(hash, msgspec.msgpack.decode(batch.ids)), np.int64, size))
        self._columns["kinds"].append(self._kinds.of(batch.kinds.values)[batch.kinds.rows])
        self._columns["tasks"].append(tasks[:size])
        self._columns["sites"].append(self._sites.of(batch.sites.values)[batch.sites.rows])
        self._columns["times"].append(batch.times)
        self._columns["tokens"].append(batch.tokens)
        self._parts.append(batch.parts)

    def lacks(self, ids: Sequence[str]) -> list[bool]:
        """For each response id, whether no request has it."""
        if not ids:
            return []
        return list(np.isin([hash(each) for each in ids], np.concatenate(self._columns["ids"]), invert=True))

    def build(self) -> Table:
        sizes = [len(times) for times in self._columns["times"]]
        parts = {
            name: np.concatenate(
                [used.get(name, np.zeros(size, np.int64)) for used, size in zip(self._parts, sizes, strict=True)]
            )
            for name in sorted({name for used in self._parts for name in used})
        }
        ids, kinds, tasks, sites, times, tokens = (
            np.concatenate(self._columns.pop(name), axis=-1)
            for name in ("ids", "kinds", "tasks", "sites", "times", "tokens")
        )
        copies = _lesser_copies(ids, tokens, times, labels=[tasks, sites, times])
        if len(copies):
            kinds, tasks, sites, times, tokens = (
                np.delete(c, copies, -1) for c in (kinds, tasks, sites, times, tokens)
            )
            parts = {name: np.delete(column, copies) for name, column in parts.items()}
        return Table(
            Names([Kind(*kind) for kind in self._kinds.numbers], kinds),
            Names(list(self._tasks.numbers), tasks),
            Names(list(self._sites.numbers), sites),
            times,
            tokens,
            parts,
            duplicates=len(copies),
            succeeded=np.concatenate(self._columns["succeeded"]),
            failed=np.concatenate(self._columns["failed"]),
        )


def _lesser_copies(ids: Integers, tokens: Integers, times: Integers, labels: list[NDArray[Any]]) -> Integers:
    """The rows to drop. Early copies are partial, so the largest stays, and takes any label that only another has."""
    ordered = np.sort(ids)
    repeated = ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)]
    if not len(repeated):
        return np.zeros(0, np.int64)
    rows: Integers = np.flatnonzero(np.isin(ids, repeated))
    rows = rows[np.lexsort((times[rows], -tokens[:, rows].sum(axis=0), -tokens[-1, rows], ids[rows]))]
    is_best: NDArray[np.bool_] = np.append(True, ids[rows[1:]] != ids[rows[:-1]])
    best = rows[is_best][np.cumsum(is_best) - 1]
    for column in labels:
        lends = (column[best] == 0) & (column[rows] != 0)
        column[best[lends]] = column[rows[lends]]
    return rows[~is_best]
