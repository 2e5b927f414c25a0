"""What is kept of a coding agent's log: counts, ids, times and the project's folder. Never its content."""

import io
from collections.abc import Callable, Iterable
from itertools import chain
from typing import TypeVar

import msgspec

from harnessdoc.usage.files import decode_leniently
from harnessdoc.usage.records import MOST_NAMED, Request, Unreadable
from harnessdoc.usage.shapes import convert

Shape = TypeVar("Shape")


class Call(msgspec.Struct, gc=False, array_like=True):
    request: Request  # Its `task` is the session.
    by_subagent: bool
    finished: bool = True  # Whether its final output count was logged.
    running_total: str = ""  # Codex: how a fork's replay of this call is recognised.


class Transcript(msgspec.Struct):
    agent: str
    session: str = ""
    project: str = ""
    is_subagent: bool = False
    parent: str = ""  # Codex: the session whose history this one may open with.
    opening_calls: int = 0  # Codex: calls stamped too close to the start of a fork to be its own.
    repeated_totals: list[str] = []  # Codex: running totals of calls that are counted from their records.
    calls: list[Call] = []
    skipped_lines: int = 0
    skipped: list[tuple[int, str]] = []

    def read(self, blocks: Iterable[bytes], shape: type[Shape], add: Callable[[Shape], None]) -> None:
        """Pass each line to `add`. msgspec steps over what `shape` does not name, so content is never decoded."""
        decode = msgspec.json.Decoder(shape).decode
        for number, text in enumerate(chain.from_iterable(map(io.BytesIO, blocks)), 1):
            try:
                try:
                    line = decode(text)
                except (ValueError, RecursionError):
                    if text.isspace():
                        continue
                    line = convert(decode_leniently(text), shape)
                add(line)
            except Unreadable as error:
                self.skipped_lines += 1
                if len(self.skipped) < MOST_NAMED:
                    self.skipped.append((number, str(error)))


def once_each(calls: Iterable[Call]) -> list[Call]:
    """One copy of each message, whatever the order: the largest, since early copies are partial.

    A subagent replays its parent's messages, so its copy counts only if the parent's was never finished.
    """
    best: tuple[dict[str | int, Call], dict[str | int, Call]] = {}, {}
    for number, call in enumerate(calls):
        copies, key = best[call.by_subagent], call.request.id or number
        other = copies.setdefault(key, call)
        if other is not call and (call.request.output > other.request.output or _rank(call) > _rank(other)):
            copies[key] = call
    main, replayed = best
    for key, call in replayed.items():
        original = main.setdefault(key, call)
        if not original.finished and call.request.output > original.request.output:
            main[key] = Call(call.request, original.by_subagent, call.finished)
    return list(main.values())


def _rank(call: Call) -> tuple[int, bool, int, float]:
    request = call.request
    return (
        request.output,
        call.finished,
        request.uncached_input + request.cache_read + request.cache_write,
        -request.time,
    )
