"""Anthropic's stream events, which give one request's usage in two or more lines."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from harnessdoc.usage.counts import from_usage, with_iterations
from harnessdoc.usage.records import Request, Skipped, Unreadable
from harnessdoc.usage.shapes import Usage

_MOST_OPEN = 256  # Streams per task and site that a delta may belong to. Older ones were cut off, or are complete.


class StreamEvent(NamedTuple):
    line: int
    starts: bool
    usage: Usage
    about: Request  # The start's model and id, and either event's time, task and site.


class _Stream:
    def __init__(self, start: StreamEvent) -> None:
        self.start = start
        self.usage = start.usage
        self.answered = False


def join_streams(file: str, events: Iterable[StreamEvent]) -> Iterator[Request | Skipped]:
    """One file's events, in order. A delta is cumulative: what it gives overwrites the start's count."""
    streams: list[_Stream] = []
    by_caller: dict[tuple[str, str], list[_Stream]] = {}
    for event in events:
        callers_streams = by_caller.setdefault((event.about.task, event.about.site), [])
        if event.starts:
            streams.append(_Stream(event))
            callers_streams.append(streams[-1])
        elif stream := _owner(event.usage, callers_streams or streams):
            given = {name: value for name, value in msgspec.structs.asdict(event.usage).items() if value is not None}
            stream.usage, stream.answered = msgspec.structs.replace(stream.usage, **given), True
        else:
            yield Skipped(file, event.line, "a message_delta has no message_start before it")
    for stream in streams:
        try:
            request, about = from_usage(stream.usage), stream.start.about
            request.model, request.id = about.model, about.id
            request.time, request.task, request.site = about.time, about.task, about.site
            yield from with_iterations(request, stream.usage)
        except Unreadable as error:
            yield Skipped(file, stream.start.line, str(error))


def _owner(delta: Usage, streams: list[_Stream]) -> _Stream | None:
    """Deltas carry no id. Of streams that overlap, take the newest that waits for one and has the same input."""
    waiting = [stream for stream in reversed(streams[-_MOST_OPEN:]) if not stream.answered]
    alike = [stream for stream in waiting if _input(stream.usage) == _input(delta)]
    return next(iter(alike or waiting or streams[-1:]), None)


def _input(usage: Usage) -> tuple[int | None, int]:
    return usage.input_tokens, usage.cache_read_input_tokens or 0
