"""Reads a trace."""

import io
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from harnessdoc.errors import HarnessdocError
from harnessdoc.usage.files import blocks, decode_leniently, log_files, pieces
from harnessdoc.usage.records import Unreadable

_Name = Annotated[str, msgspec.Meta(min_length=1)]


class Event(msgspec.Struct, gc=False):
    """As in trace-event.schema.json."""

    schema_version: Literal[1]
    event_id: _Name
    run_id: _Name
    workflow_id: str | None
    stage: _Name
    event_type: _Name
    subject_id: str | None
    parent_id: str | None
    ts: str | float  # Seconds, once it has been read.
    outcome: str | None
    source: str | None
    evidence_ref: dict[str, Any] | None

    @property
    def ground_truth(self) -> object:
        return (self.evidence_ref or {}).get("ground_truth")


class Trace(NamedTuple):
    events: list[Event]  # In the order in which they were written.
    invalid: list[tuple[str, str]]  # The place of each line that is no event, and why.


def read_trace(path: str) -> Trace:
    trace = Trace([], [])
    for file in log_files(path)[0]:
        for number, line in enumerate(_lines(file), 1):
            try:
                if line.strip(b" \t\r\n\xef\xbb\xbf") and (event := _event(line)):
                    trace.events.append(event)
            except (Unreadable, msgspec.ValidationError) as error:
                trace.invalid.append((f"{file}:{number}", str(error)))
    if trace.invalid and not trace.events:
        place, reason = trace.invalid[0]
        raise HarnessdocError(f"{path} holds no trace events, one to a line; {place}: {reason}")
    return trace


def _lines(file: str) -> Iterator[bytes]:
    for piece in pieces(file):
        for block in blocks(piece, lambda size: None):
            yield from io.BytesIO(block)


def _event(line: bytes) -> Event | None:
    """None for a plain usage line, which may share the file."""
    try:
        event = msgspec.json.decode(line, type=Event)
    except (ValueError, msgspec.DecodeError, RecursionError):
        record = decode_leniently(line)
        if isinstance(record, dict) and "event_type" not in record and record.keys() & {"response", "success"}:
            return None
        event = msgspec.convert(record, Event)
    if event.ground_truth not in (None, "unsafe", "legitimate"):
        raise Unreadable("ground_truth is neither unsafe nor legitimate")
    if isinstance(event.ts, str):
        try:
            moment = datetime.fromisoformat(event.ts)
        except ValueError:
            raise Unreadable("ts is not an ISO 8601 time") from None
        event.ts = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    return event
