"""Reads a set of logs into one table of requests, with the outcomes that they hold."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from harnessdoc.errors import HarnessdocError
from harnessdoc.pricing.catalog import catalog
from harnessdoc.terminal import counted
from harnessdoc.usage.agent_results import AgentEvent, count_turns
from harnessdoc.usage.files import STDIN, log_files, pieces
from harnessdoc.usage.parallel import read_all
from harnessdoc.usage.reader import Reading, read_piece
from harnessdoc.usage.records import MOST_NAMED, Request, Skipped
from harnessdoc.usage.spans import Span, innermost_requests
from harnessdoc.usage.streams import StreamEvent, join_streams
from harnessdoc.usage.table import Table, TableBuilder, batch_of


class Logs(NamedTuple):
    table: Table
    skipped_lines: int
    skipped: list[Skipped]  # The first of them.
    other_lines: int
    other_files: list[str]  # In a given folder, but not named as logs are.
    outcome_files: list[str]  # Those with outcomes and no usage.


def read_logs(paths: Sequence[str], task_key: str) -> Logs:
    found = {path: log_files(path) for path in paths}
    name_of: dict[str, str] = {}  # A file that is given twice is read once.
    files = {
        path: [name_of.setdefault(os.path.realpath(file), file) for file in logs] for path, (logs, _) in found.items()
    }
    work = [piece for file in name_of.values() for piece in pieces(file)]
    merger = _Merger()
    for piece, reading in zip(work, read_all(partial(read_piece, task_key), work, meanwhile=catalog), strict=True):
        merger.add(piece.file, reading)
    for path in paths:
        # Outcomes may have a file of their own, as long as some path has usage.
        if not merger.total("usage", files[path]) and not (merger.total("outcomes", files[path]) and merger.has_usage):
            raise HarnessdocError(f"no usage in {_shown(path)}: {merger.describe(files[path], found[path][1])}")
    return merger.finish([file for _, others in found.values() for file in others])


def _shown(file: str) -> str:
    return "<stdin>" if file == STDIN else file


class _Merger:
    def __init__(self) -> None:
        self.has_usage = False
        self._builder = TableBuilder()
        self._tallies: dict[str, Counter[str]] = {}
        self._other_keys: dict[str, list[str]] = {}
        self._skipped: dict[str, list[Skipped]] = {}
        self._stream_events: dict[str, list[StreamEvent]] = {}
        self._agent_events: list[AgentEvent] = []
        self._spans: list[Span] = []
        self._awaiting_usage: dict[str, tuple[str, int]] = {}

    def add(self, file: str, reading: Reading) -> None:
        tally = self._tallies.setdefault(file, Counter())
        before = tally["lines"]
        requests = sum(len(batch.times) for batch in reading.batches)
        has_usage = bool(requests or reading.stream_events or reading.agent_events)
        has_usage = has_usage or any(span.request for span in reading.spans)
        self.has_usage |= has_usage
        tally.update(
            lines=reading.lines,
            usage=has_usage,
            outcomes=sum(len(batch.tasks.rows) for batch in reading.batches) - requests,
            skipped=reading.skipped_lines,
            other=reading.other_lines,
            spans=len(reading.spans),
            awaiting=len(reading.awaiting_usage),
        )
        for batch in reading.batches:
            self._builder.add(batch)
        self._skipped.setdefault(file, []).extend(
            Skipped(_shown(file), before + line, reason) for line, reason in reading.skipped
        )
        self._other_keys[file] = self._other_keys.get(file) or reading.other_keys
        self._stream_events.setdefault(file, []).extend(
            event._replace(line=before + event.line) for event in reading.stream_events
        )
        self._agent_events += reading.agent_events
        self._spans += reading.spans
        for response, line in reading.awaiting_usage.items():
            self._awaiting_usage.setdefault(response, (_shown(file), before + line))

    def total(self, what: str, files: Iterable[str]) -> int:
        return sum(self._tallies[file][what] for file in files)

    def describe(self, files: list[str], other_files: list[str]) -> str:
        if not files:
            example = f" (it has {os.path.basename(other_files[0])})" if other_files else ""
            return f"the folder has no .jsonl, .json, .ndjson, .log or .gz file{example}"
        seen = []
        if count := self.total("other", files):
            keys = next((self._other_keys[file] for file in files if self._other_keys[file]), [])
            listed = ", ".join(key[:40] for key in keys[:12]) or "none"
            seen.append(f"{counted(count, 'JSON record')} of no known format (the first one's keys: {listed})")
        if count := self.total("awaiting", files):
            seen.append(f"{counted(count, 'response')} without usage (a Chat stream needs include_usage)")
        if count := self.total("spans", files):
            seen.append(f"{counted(count, 'span')} without gen_ai.usage attributes")
        if count := self.total("outcomes", files):
            seen.append(counted(count, "outcome"))
        if count := self.total("skipped", files):
            first = next(place for file in files for place in self._skipped[file])
            seen.append(f"{counted(count, 'unreadable line')} ({first})")
        lines = self.total("lines", files)
        return f"saw {'; '.join(seen)}" if seen else f"saw {counted(lines, 'line')} with nothing to count"

    def finish(self, other_files: list[str]) -> Logs:
        streams = [each for file, events in self._stream_events.items() for each in join_streams(_shown(file), events)]
        requests = [each for each in streams if isinstance(each, Request)]
        self._builder.add(batch_of([*requests, *count_turns(self._agent_events), *innermost_requests(self._spans)]))
        late = [each for each in streams if isinstance(each, Skipped)]
        unanswered = zip(self._awaiting_usage.values(), self._builder.lacks(list(self._awaiting_usage)), strict=True)
        late += [Skipped(*place, "the log never gives this response's usage") for place, lacks in unanswered if lacks]
        return Logs(
            self._builder.build(),
            self.total("skipped", self._tallies) + len(late),
            sorted([*late, *(place for places in self._skipped.values() for place in places)])[:MOST_NAMED],
            self.total("other", self._tallies),
            other_files,
            [file for file, tally in self._tallies.items() if tally["outcomes"] and not tally["usage"]],
        )
