"""Passes a streamed response through a call's listeners."""

import functools
import weakref
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from typing import Any

from harnessdoc.runtime.calls import Call, Listener, Stop
from harnessdoc.runtime.framing import framing_for
from harnessdoc.runtime.replies import Json

_LAST_EVENTS = ("response.completed", "response.incomplete", "response.failed")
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
        self._skims = False  # Once the id and model are known, if no listener wants every event.
        self._ended = False
        self._held = b""

    def feed(self, data: bytes) -> bytes:
        if self._skims and not (self._framing.rest or self._held) and self._framing.is_plain(data):
            return data
        self._held += b"".join([self._passed(frame) for frame in self._framing.split(data)])
        return b"" if self._awaits_usage() else self.release()

    def release(self) -> bytes:
        held, self._held = self._held, b""
        return held

    def _awaits_usage(self) -> bool:
        """Chat Completions gives it just after the reason to stop, at which many applications leave the stream."""
        return "choices" in self._summary and not self._ended and b'"n":' not in self._call.content

    def feed_end(self) -> bytes:
        last = self._passed(self._framing.rest) if self._framing.rest else b""
        # Only these formats have a last event to miss.
        return self.release() + last + self._finish(complete=self._call.api not in ("messages", "responses"))

    def _passed(self, frame: bytes) -> bytes:
        if self._ended or (self._skims and self._framing.is_plain(frame)):
            return frame
        if frame.startswith((b"data: [DONE]", b"data:[DONE]")):
            return self._finish() + frame
        if (event := self._framing.event_in(frame)) is None:
            return frame
        self._summarise(event)
        self._skims = bool(self._summary) and not self._filters
        if self._hide_usage and event.get("usage") and not event.get("choices"):
            return b""
        if self._filters:
            frame = self._filtered([event], flush=False)
        # LiteLLM does not read on from Anthropic's reason to stop.
        is_last = event.get("type") in _LAST_EVENTS or self._summary.get("stop_reason")
        return frame + self._finish() if is_last else frame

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
            for name in (*_SUMMARY, "type", "incomplete_details", "tool_usage"):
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
        return getattr(self._source, "elapsed", None)

    def __iter__(self) -> Iterator[bytes]:
        try:
            for data in self._source:
                yield self._relay.feed(data)
            yield self._relay.feed_end()
        except BaseException as error:
            if rest := self._broken_by(error):
                yield rest
            raise

    async def __aiter__(self) -> AsyncIterator[bytes]:
        try:
            async for data in self._source:
                yield self._relay.feed(data)
            yield self._relay.feed_end()
        except BaseException as error:
            if rest := self._broken_by(error):
                yield rest
            raise

    def _broken_by(self, error: BaseException) -> bytes:
        """What had arrived, for the application to read before a connection's error."""
        self._relay.end(None if isinstance(error, GeneratorExit) else error)
        return self._relay.release() if isinstance(error, Exception) else b""

    def close(self) -> None:
        self._relay.end()
        self._source.close()

    async def aclose(self) -> None:
        self._relay.end()
        await self._source.aclose()


class Decoded:
    """The bytes of a response that is compressed, or that has been read already."""

    def __init__(self, response: Any) -> None:
        self._response, self.close, self.aclose = response, response.close, response.aclose

    def __iter__(self) -> Any:
        return self._response.iter_bytes()

    def __aiter__(self) -> Any:
        return self._response.aiter_bytes()


@functools.cache
def body_class(httpx: Any, is_async: bool) -> type[_Body]:
    """httpx and httpx2 each insist on their own base classes."""
    return type("RelayedBody", (_Body, httpx.AsyncByteStream if is_async else httpx.SyncByteStream), {})
