"""Claude Agent SDK results, whose per-model counts are running totals."""

import operator
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from harnessdoc.usage.records import Request

Counts = tuple[int, ...]  # The four kinds of token, then web searches.
Totals = dict[str, Counts]  # By model.
SUMMED = 0  # A result's Request.context: it sums requests of unknown sizes, so base rates apply.
_ZERO = (0, 0, 0, 0, 0)


class AgentEvent(NamedTuple):
    """A result, or a message that a later result's totals will include."""

    session: str
    turn: Request  # What the main loop used, with the event's id, time, task and site.
    totals: Totals


def count_turns(events: list[AgentEvent]) -> Iterator[Request]:
    if all(event.turn.time for event in events):
        events = sorted(events, key=lambda event: event.turn.time)
    states = {mark: event.totals for event in events for mark in _marks(event.totals)}
    latest: dict[str, Totals] = {}
    uncovered: dict[str, list[Request]] = {}  # Spend that no running total has included yet.
    covered: set[str] = set()  # The ids of results and messages that a running total has included.
    for event in events:
        session, turn, totals = event
        if turn.id and turn.id in covered:
            continue
        waiting = uncovered.setdefault(session, [])
        if totals:
            before = _baseline(event, latest.get(session, {}), states)
            growth = {model: _minus(counts, before.get(model, _ZERO)) for model, counts in totals.items()}
            yield from _left_out(uncovered.pop(session), _sum(growth.values()), turn)
            yield from _requests(turn, growth)
            covered.update(request.id for request in [*waiting, turn])
            latest[session] = totals
        elif any(turn.tokens):  # Otherwise a crash, and the totals stand.
            if _is_result(turn) and waiting and not _is_result(waiting[-1]):
                turn.model = turn.model or waiting[-1].model
                waiting[:] = _left_out(waiting, _counts(turn), turn)
            waiting.append(turn)
    for waiting in uncovered.values():
        yield from waiting


def _is_result(request: Request) -> bool:
    return request.context == SUMMED


def _left_out(waiting: list[Request], growth: Counts, turn: Request) -> list[Request]:
    """The earliest spend that does not fit in the growth of the totals: its process died before it reported it."""
    spare = _minus(growth, _counts(turn))  # This turn's own messages are in `turn`; earlier results come on top.
    counted = set()
    for number, request in reversed(list(enumerate(waiting))):
        if not request.id or request.id not in counted:
            counted.add(request.id)
            growth = _minus(growth, _counts(request))
            if _is_result(request):
                spare = _minus(spare, _counts(request))
            if min(growth) < 0 or (_is_result(request) and min(spare) < 0):
                return waiting[: number + 1]
    return []


def _baseline(event: AgentEvent, previous: Totals, states: dict[tuple[str, Counts], Totals]) -> Totals:
    """The totals that this turn started from: nothing after a restart, and another session's after a fork."""
    turn, total = _counts(event.turn), _sum(event.totals.values())
    if event.totals == previous and not (event.turn.id and total[:4] == turn[:4]):
        return previous
    if _grew_from(event.totals, previous) and previous and _covers(_minus(total, _sum(previous.values())), turn):
        return previous
    if any(turn):
        for model, counts in _marks(event.totals):
            earlier = states.get((model, _minus(counts, turn)))
            if earlier and _grew_from(event.totals, earlier):
                return earlier
    return {}


def _requests(turn: Request, growth: Totals) -> Iterator[Request]:
    # Only the main loop's usage says how long its writes live and which tier ran it.
    main = [model for model, counts in growth.items() if counts[:4] == turn.tokens]
    main = main or [model for model, counts in growth.items() if _covers(counts, _counts(turn))]
    for model, (uncached, read, write, output, searches) in growth.items():
        if uncached or read or write or output:
            is_main = main == [model]
            parts = [part for part in turn.parts if is_main and part[0] != "web_search"]
            yield msgspec.structs.replace(
                turn,
                uncached_input=uncached,
                cache_read=read,
                cache_write=write,
                output=output,
                parts=(*parts, ("web_search", searches)) if searches else tuple(parts),
                tier=turn.tier if is_main else "standard",
                model=model,
                id="",
            )


def _marks(totals: Totals) -> list[tuple[str, Counts]]:
    """What a later result is recognised by: the tokens of all models, or of one if subagents used the others."""
    return [(model, counts[:4]) for model, counts in {"": _sum(totals.values()), **totals}.items() if any(counts[:4])]


def _counts(request: Request) -> Counts:
    return (*request.tokens, 0)


def _sum(counts: Iterable[Counts]) -> Counts:
    return tuple(map(sum, zip(_ZERO, *counts, strict=True)))


def _minus(larger: Counts, smaller: Counts) -> Counts:
    return tuple(map(operator.sub, larger, smaller))


def _covers(larger: Counts, smaller: Counts) -> bool:
    return min(_minus(larger, smaller)) >= 0


def _grew_from(totals: Totals, earlier: Totals) -> bool:
    return all(_covers(totals.get(model, _ZERO), counts) for model, counts in earlier.items())
