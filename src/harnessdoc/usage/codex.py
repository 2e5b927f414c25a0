"""Codex's session logs."""

import operator
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from harnessdoc.pricing.tokens import Tokens
from harnessdoc.usage.counts import from_usage, tier_named
from harnessdoc.usage.records import Request, label, seconds
from harnessdoc.usage.shapes import Usage
from harnessdoc.usage.transcript import Call, Transcript

_FIRST_LINE = re.compile(rb'"type": ?"(?:session_meta|turn_context|event_msg|response_item|token_usage_record)"')
_QUICKEST_CALL = 1.0  # Seconds. A fork writes the calls that it replays faster than a model could answer.


class _Info(Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class _Payload(Struct, gc=False):
    type: Any = None
    info: _Info | None = None
    id: Any = None
    cwd: Any = None
    source: Any = None
    forked_from_id: Any = None
    model: Any = None
    service_tier: Any = None
    response_id: Any = None
    usage: Usage | None = None


class _Event(Struct, gc=False):
    timestamp: Any = None
    type: Any = None
    payload: _Payload | list[Any] | str | None = None


def is_codex(file: str, first_block: bytes) -> bool:
    return Path(file).name.startswith("rollout-") or bool(_FIRST_LINE.search(first_block.partition(b"\n")[0]))


def read_codex(file: str, blocks: Iterable[bytes]) -> Transcript:
    session = _Session(Transcript("codex", Path(file).stem))
    session.transcript.read(blocks, _Event, session.add)
    return session.finish()


def own_calls(transcript: Transcript, sessions: Mapping[str, Transcript]) -> list[Call]:
    """Without the history that a fork opens with: the calls that its parent's log has too, if that is still there."""
    parent = sessions.get(transcript.parent)
    if parent is None or parent is transcript:
        return transcript.calls[transcript.opening_calls :]
    known = {call.running_total for call in parent.calls}.union(parent.repeated_totals)
    return [call for call in transcript.calls if call.running_total not in known]


class _Session:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript
        self._started: float | None = None
        self._model, self._tier = "", "standard"
        self._total = Tokens()
        self._has_records = False

    def add(self, event: _Event) -> None:
        payload = event.payload
        if not isinstance(payload, _Payload):
            return
        if event.type == "session_meta":
            self._meet(event, payload)
        elif event.type == "turn_context":
            self._model, self._tier = label(payload.model) or self._model, tier_named(payload.service_tier)
            self.transcript.project = self.transcript.project or label(payload.cwd)
        elif "token_usage_record" in (event.type, payload.type) and payload.usage:
            request, calls = from_usage(payload.usage), self.transcript.calls
            # Newer logs give each call in both forms. Only older calls of a resumed session have no record.
            if not self._has_records and calls and calls[-1].request.tokens == request.tokens:
                self.transcript.repeated_totals.append(calls.pop().running_total)
            self._has_records = True
            request.id = label(payload.response_id)
            self._call(event, request, request.id or f"{len(calls)}:{request.tokens}")
        elif payload.type == "token_count" and payload.info:
            self._count(event, payload.info)

    def finish(self) -> Transcript:
        transcript = self.transcript
        if self._started and (transcript.parent or transcript.is_subagent):
            latest = self._started
            for call in transcript.calls:
                if call.request.time - latest >= _QUICKEST_CALL:
                    break
                latest = max(latest, call.request.time)
                transcript.opening_calls += 1
        return transcript

    def _meet(self, event: _Event, meta: _Payload) -> None:
        transcript = self.transcript
        if self._started is not None:  # The parent's own first line, replayed.
            if label(meta.id) != transcript.session:
                transcript.parent = transcript.parent or label(meta.id)
            return
        self._started = seconds(event.timestamp)
        transcript.session, transcript.project = label(meta.id) or transcript.session, label(meta.cwd)
        transcript.is_subagent = isinstance(meta.source, dict) and "subagent" in meta.source
        spawner = meta.source
        for key in ("subagent", "thread_spawn", "parent_thread_id"):
            spawner = spawner.get(key) if isinstance(spawner, dict) else None
        transcript.parent = label(meta.forked_from_id or spawner)

    def _count(self, event: _Event, info: _Info) -> None:
        before = self._total
        if info.total_token_usage:
            self._total = from_usage(info.total_token_usage).tokens
            if self._total == before:  # Said again, with a new time.
                return
        growth = Tokens(*map(operator.sub, self._total, before))
        if info.last_token_usage:
            request = from_usage(info.last_token_usage)
        else:
            used = growth if min(growth) >= 0 else self._total
            request = Request(used.uncached_input, used.cache_read, used.cache_write, used.output)
        mark = ",".join(map(str, (*self._total, *request.tokens)))
        if self._has_records:
            self.transcript.repeated_totals.append(mark)
        elif any(request.tokens):
            # An archived session may also still be in its first place.
            request.id = f"{self.transcript.session}:{len(self.transcript.calls)}:{mark}"
            self._call(event, request, mark)

    def _call(self, event: _Event, request: Request, running_total: str) -> None:
        transcript = self.transcript
        request.model, request.tier, request.time = self._model, self._tier, seconds(event.timestamp)
        request.task = transcript.parent if transcript.is_subagent and transcript.parent else transcript.session
        transcript.calls.append(Call(request, transcript.is_subagent, running_total=running_total))
