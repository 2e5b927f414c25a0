"""Reads one piece of a log."""

import io
import re
from collections.abc import Iterator
from itertools import chain, count
from typing import Any, NamedTuple

import msgspec

from harnessdoc.usage.agent_results import AgentEvent
from harnessdoc.usage.files import LONGEST_LINE, OVERSIZED, Piece, blocks, decode_leniently
from harnessdoc.usage.lines import Collector
from harnessdoc.usage.parallel import Advance
from harnessdoc.usage.plain import NumberedLine, take_plain
from harnessdoc.usage.records import MOST_NAMED, Unreadable
from harnessdoc.usage.shapes import Line, convert
from harnessdoc.usage.spans import Span
from harnessdoc.usage.streams import StreamEvent
from harnessdoc.usage.table import Batch, batch_of

_BATCH_SIZE = 50_000
_DECODER = msgspec.json.Decoder(Line)
_CLOSER_OF = {b"{": b"}", b"[": b"]"}
# What stands before or between the records of a saved stream: server-sent events, or Gemini's array.
_FRAMING = re.compile(rb"^(?:\xef\xbb\xbf)?(?:event: ?[\w.]+\s*$|data: ?(?:\[DONE\])?|,\s*$|\[(?=\{\s*$))?")


class Reading(NamedTuple):
    """Line numbers count from the start of the piece."""

    lines: int
    batches: list[Batch]
    stream_events: list[StreamEvent]
    agent_events: list[AgentEvent]
    spans: list[Span]
    awaiting_usage: dict[str, int]
    skipped_lines: int
    skipped: list[tuple[int, str]]
    other_lines: int  # JSON that is neither usage nor an outcome.
    other_keys: list[str]  # Of the first such line.


def read_piece(task_key: str, piece: Piece, advance: Advance) -> Reading:
    return _Reader(task_key).read(piece, advance)


class _Reader:
    def __init__(self, task_key: str) -> None:
        self._found = Collector(task_key)
        self._batches: list[Batch] = []
        self._skipped: list[tuple[int, str]] = []
        self._skipped_lines = self._other_lines = 0
        self._other_keys: list[str] = []

    def read(self, piece: Piece, advance: Advance) -> Reading:
        found = self._found
        numbers = count(1)
        lines = zip(chain.from_iterable(map(self._lines_of, blocks(piece, advance))), numbers, strict=False)
        has_own_key = found.task_key != "task_id"
        for text, number in lines if has_own_key else take_plain(lines, found):
            try:
                line = _DECODER.decode(text)
                if not found.add(self._with_task(line, msgspec.json.decode(text)) if has_own_key else line, number):
                    self._count_other(text)
            except Unreadable as error:
                self._skip(number, error)
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
                self._read_irregular(number, text, lines)
        self._flush()
        return Reading(
            next(numbers) - 1,
            self._batches,
            found.stream_events,
            found.agent_events,
            found.spans,
            found.awaiting_usage,
            self._skipped_lines,
            self._skipped,
            self._other_lines,
            self._other_keys,
        )

    def _lines_of(self, block: bytes) -> Iterator[bytes]:
        if len(self._found.requests) >= _BATCH_SIZE:
            self._flush()
        return io.BytesIO(block)

    def _flush(self) -> None:
        found = self._found
        self._batches.append(batch_of(found.requests, found.succeeded, found.failed))
        for emptied in (found.requests, found.succeeded, found.failed):
            emptied.clear()

    def _with_task(self, line: Line, record: dict[str, Any]) -> Line:
        """The project's own key names the task, at the top of the line or down a dotted path."""
        key = self._found.task_key
        task: Any = record
        for name in [key] if key in record else key.split("."):
            task = task.get(name) if isinstance(task, dict) else None
        if task is not None:
            line.task_id = task
        return line

    def _read_irregular(self, number: int, text: bytes, lines: Iterator[NumberedLine]) -> None:
        """A blank line, a record that spans lines, an array of records, a saved stream, or damage."""
        while (text := _FRAMING.sub(b"", text)).strip():
            following = b"", 0
            if closer := _CLOSER_OF.get(text.rstrip()):
                text, following = self._gather(text, closer, lines)
            try:
                # An array may have one record on each line.
                document = [] if text.strip() in (b"[", b"]") else decode_leniently(text)
            except Unreadable as error:
                self._skip(number, error)
            else:
                for record in document if isinstance(document, list) else [document]:
                    self._add_record(number, record)
            text, number = following

    def _gather(self, opening: bytes, closer: bytes, lines: Iterator[NumberedLine]) -> tuple[bytes, NumberedLine]:
        """An indented record, and the next record's first line if that came before its end."""
        record = bytearray(opening)
        for text, number in lines:
            if text.startswith(b"{"):
                return bytes(record), (text, number)
            if len(record) <= LONGEST_LINE:
                record += text
            if text.startswith(closer):
                break
        return bytes(record) if len(record) <= LONGEST_LINE else OVERSIZED, (b"", 0)

    def _add_record(self, number: int, record: object) -> None:
        try:
            if not isinstance(record, dict):
                raise Unreadable("not a JSON object")
            if not self._found.add(self._with_task(convert(record, Line), record), number):
                self._other_lines += 1
                self._other_keys = self._other_keys or list(record)
        except Unreadable as error:
            self._skip(number, error)

    def _count_other(self, text: bytes) -> None:
        self._other_lines += 1
        self._other_keys = self._other_keys or list(decode_leniently(text))

    def _skip(self, number: int, error: Unreadable) -> None:
        self._skipped_lines += 1
        if len(self._skipped) < MOST_NAMED:
            self._skipped.append((number, str(error)))
