"""Coding agents' calls, each counted once and summed as far as their prices allow."""

from bisect import bisect_right
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import msgspec

from harnessdoc.pricing import kept
from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Parts, Tokens
from harnessdoc.proof.spend import DAY, HALF_HOUR, Terms, context_floors
from harnessdoc.terminal import printable
from harnessdoc.usage.codex import own_calls
from harnessdoc.usage.records import MOST_NAMED, Request, Skipped
from harnessdoc.usage.transcript import Call, Transcript, once_each
from harnessdoc.usage.transcripts import Listing, read_transcripts


class Sum(NamedTuple):
    session: str
    by_subagent: bool
    finished: bool
    terms: Terms
    requests: int
    tokens: Tokens
    parts: Parts


class Origin(NamedTuple):
    agent: str
    project: str


class Splits(NamedTuple):
    """Where prices force calls apart. Sums hold for any prices with the same splits."""

    models: list[str]
    context_floors: list[int]
    hourly_models: list[str]

    @classmethod
    def of(cls, models: list[str], prices: Prices) -> "Splits":
        return cls(models, context_floors(models, prices), list(filter(prices.varies_by_hour, models)))


class SessionSums(NamedTuple):
    sums: list[Sum]
    origins: dict[str, Origin]  # By session.
    splits: Splits
    skipped_lines: int
    skipped: list[Skipped]


def session_sums(listing: Listing, prices: Prices) -> SessionSums:
    """Kept in the cache folder until a log changes."""
    name = f"{listing.name}-sums"
    version = listing.digest() + kept.version_of([Path(__file__), Path(__file__).with_name("spend.py")])
    if stored := kept.load(name, version):
        result = msgspec.msgpack.decode(stored, type=SessionSums)
        if result.splits == Splits.of(result.splits.models, prices):
            return result
    transcripts = read_transcripts(listing)
    codex = {each.session: each for each in transcripts.values() if each.agent == "codex"}
    # A resumed session copies the messages of the one before it, which ended first. The first copy stays.
    by_end = sorted(transcripts.values(), key=lambda each: max((call.request.time for call in each.calls), default=0))
    calls = once_each(call for transcript in by_end for call in own_calls(transcript, codex))
    splits = Splits.of(sorted({call.request.model for call in calls}), prices)
    skipped = [Skipped(printable(file), *place) for file, each in transcripts.items() for place in each.skipped]
    skipped_lines = sum(transcript.skipped_lines for transcript in transcripts.values())
    result = SessionSums(
        _sums(calls, splits), _origins(transcripts.values()), splits, skipped_lines, skipped[:MOST_NAMED]
    )
    kept.store(name, version, msgspec.msgpack.encode(result))
    return result


def _origins(transcripts: Iterable[Transcript]) -> dict[str, Origin]:
    """Where each session ran, by its own log if that is there: a subagent may work in another folder."""
    origins = {}
    for transcript in sorted(transcripts, key=lambda each: not each.is_subagent):
        for session in {call.request.task for call in transcript.calls}:
            if session not in origins or session == transcript.session:
                origins[session] = Origin(transcript.agent, transcript.project)
    return origins


def _sums(calls: list[Call], splits: Splits) -> list[Sum]:
    floors, hourly = splits.context_floors, splits.hourly_models
    groups: dict[tuple[str, bool, bool, str, str, int, int, int, tuple[str, ...]], list[Request]] = {}
    for call in calls:
        used = call.request
        size = used.uncached_input + used.cache_read + used.cache_write if used.context < 0 else used.context
        key = (
            used.task,
            call.by_subagent,
            call.finished,
            used.model,
            used.tier,
            int(used.time) // DAY,
            int(used.time) % DAY // HALF_HOUR if used.model in hourly and used.time else -1,
            floors[bisect_right(floors, size) - 1],
            tuple([name for name, _ in used.parts]) if used.parts else (),
        )
        groups.setdefault(key, []).append(used)
    return [
        Sum(
            *key[:3],
            Terms.of(*key[3:8]),
            sum([used.requests for used in group]),
            Tokens(*(sum(map(attrgetter(kind), group)) for kind in Tokens._fields)),
            tuple((name, sum([used.parts[place][1] for used in group])) for place, name in enumerate(key[8])),
        )
        for key, group in groups.items()
    ]
