"""Passes a streamed response through a call's listeners."""

import functools
import weakref
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import aclosing
from typing import Any

from harnessdoc.runtime.calls import Call, Listener, Stop
from harnessdoc.runtime.framing import framing_for
from harnessdoc.runtime.replies import Json

_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")
_SUMMARY = ("id", "object", "model", "service_tier", "responseId", "modelVersion", "usage", "usageMetadata")


class Relay:
    """Takes the provider's bytes, and gives those that the SDK is to see."""

    def __init__(self, call: Call, listeners: Sequence[Listener], end: Callable[..., None], hide_usage: bool) -> None:
        self.end = end
        self._call = call
        self._summary = call.response = {}
        self._framing = framing_for(call.api, call.path)
        self._filters = [each for each in listeners if type(each).chunk is not Listener.chunk]
        self._hide_usage = hide_usage  # The application did not ask for the chunk that holds it.
        self._ended = False

    def feed(self, data: bytes) -> Iterator[bytes]:
        for frame, event in self._framing.split(data):
            if event is None or self._ended:
                if frame.removeprefix(b"data:").strip() == b"[DONE]":
                    yield self._finish()
                yield frame
                continue
            self._summarise(event)
            if self._hide_usage and event.get("usage") and not event.get("choices"):
                continue
            if self._filters:
                frame = self._filtered([event], flush=False)
            # LiteLLM does not read on from Anthropic's reason to stop.
            is_last = event.get("type") in _LAST_EVENTS or self._summary.get("stop_reason")
            yield frame + self._finish() if is_last else frame

    def feed_end(self) -> Iterator[bytes]:
        if self._framing.rest.strip():
            yield from self.feed(b"\n\n")
        # Only these formats have a last event to miss.
        yield self._finish(complete=self._call.api not in ("messages", "responses"))

    def _finish(self, complete: bool = True) -> bytes:
        if self._ended:
            return b""
        self._ended, self._call.complete = True, complete
        held = self._filtered([], flush=True)
        self.end()
        return held

    def _filtered(self, events: list[Json], flush: bool) -> bytes:
        try:
            for listener in self._filters:
                events = [passed for event in events for passed in listener.chunk(self._call, event)]
                if flush:
                    events += listener.flush(self._call)
        except Exception as error:
            raise listener_failed(error) from error
        return b"".join(map(self._framing.join, events))

    def _summarise(self, event: Json) -> None:
        summary, kind = self._summary, event.get("type")
        if kind == "message_delta":
            given = {name: count for name, count in (event.get("usage") or {}).items() if count is not None}
            summary["usage"] = (summary.get("usage") or {}) | given
            summary["stop_reason"] = (event.get("delta") or {}).get("stop_reason")
            return
        body = event.get("message") or event.get("response") or event.get("interaction") or event
        if isinstance(body, dict) and (body is not event or kind is None):
            for name in (*_SUMMARY, "type", "incomplete_details"):
                if body.get(name):
                    summary[name] = body[name]
            for name, reason in ("choices", "finish_reason"), ("candidates", "finishReason"):
                for choice in body.get(name) or ():
                    if choice.get(reason):
                        summary.setdefault(name, []).append({reason: choice[reason]})


def listener_failed(error: Exception) -> Stop:
    return Stop(f"a listener raised {type(error).__name__}")


class _Body:
    """What an httpx response reads its bytes from."""

    def __init__(self, source: Any, relay: Relay) -> None:
        self._source, self._relay = source, relay
        weakref.finalize(self, relay.end)  # The application may drop a stream unclosed, or hold it until it exits.

    @property
    def elapsed(self) -> object:
        return getattr(self._source.stream, "elapsed", None)

    def __iter__(self) -> Iterator[bytes]:
        try:
            for data in self._source.iter_bytes():
                yield from self._relay.feed(data)
            yield from self._relay.feed_end()
        except BaseException as error:
            self._relay.end(None if isinstance(error, GeneratorExit) else error)
            self._source.close()
            raise

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async with aclosing(self._source.aiter_bytes()) as pieces:
                async for data in pieces:
                    for frame in self._relay.feed(data):
                        yield frame
            for frame in self._relay.feed_end():
                yield frame
        except BaseException as error:
            self._relay.end(None if isinstance(error, GeneratorExit) else error)
            await self._source.aclose()
            raise

    def close(self) -> None:
        self._relay.end()
        self._source.close()

    async def aclose(self) -> None:
        self._relay.end()
        await self._source.aclose()


@functools.cache
def body_class(httpx: Any, is_async: bool) -> type[_Body]:
    """httpx and httpx2 each insist on their own base classes."""
    return type("RelayedBody", (_Body, httpx.AsyncByteStream if is_async else httpx.SyncByteStream), {})
