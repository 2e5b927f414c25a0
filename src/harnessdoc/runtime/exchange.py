"""Takes one HTTP request, of httpx or httpx2, through its listeners."""

import functools
import logging
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from harnessdoc.runtime import replies
from harnessdoc.runtime.calls import Call, Listener, Stop, api_at, encode
from harnessdoc.runtime.framing import DONE, framing_for, parsed
from harnessdoc.runtime.streams import Relay, body_class, listener_failed

_api_at = functools.lru_cache(maxsize=256)(api_at)
_refuse_stream_options: set[object] = set()  # Addresses of servers that imitate OpenAI and lack the parameter.


def send(send_on: Callable[[Any], Any], request: Any, listeners: Sequence[Listener]) -> Any:
    """What `send_on(request)` returns, unless a listener has it otherwise."""
    exchange = _Exchange.of(request, listeners, is_async=False)
    if exchange is None:
        return send_on(request)
    response = None
    try:
        _tell(listeners, "before", exchange.call)
        if (response := exchange.scripted()) is None:
            response = send_on(exchange.outgoing())
            if exchange.usage_was_refused(response):
                response.close()
                response = send_on(exchange.outgoing())
        if not exchange.succeeded(response):
            return response
        if exchange.is_stream(response):
            read_already, response = response.is_closed, exchange.relayed(response)
            if exchange.call.read_ahead or (read_already and exchange.call.sent):
                response.read()
            return response
        if exchange.take(response.read()):
            _tell(exchange.readers, "after", exchange.call)
        return exchange.delivered(response)
    except BaseException as error:
        exchange.end(error)
        if response is not None:
            response.close()
        raise


async def send_async(send_on: Callable[[Any], Awaitable[Any]], request: Any, listeners: Sequence[Listener]) -> Any:
    exchange = _Exchange.of(request, listeners, is_async=True)
    if exchange is None:
        return await send_on(request)
    response = None
    try:
        await _tell_async(listeners, "before", exchange.call)
        if (response := exchange.scripted()) is None:
            response = await send_on(exchange.outgoing())
            if exchange.usage_was_refused(response):
                await response.aclose()
                response = await send_on(exchange.outgoing())
        if not exchange.succeeded(response):
            return response
        if exchange.is_stream(response):
            read_already, response = response.is_closed, exchange.relayed(response)
            if exchange.call.read_ahead or (read_already and exchange.call.sent):
                await response.aread()
            return response
        if exchange.take(await response.aread()):
            await _tell_async(exchange.readers, "after", exchange.call)
        return exchange.delivered(response)
    except BaseException as error:
        exchange.end(error)
        if response is not None:
            await response.aclose()
        raise


def _tell(listeners: Sequence[Listener], hook: str, call: Call) -> None:
    try:
        for listener in listeners:
            if getattr(listener, hook)(call) is not None:
                raise TypeError(f"{hook} returned something to wait for, but the call is not async")
    except Exception as error:
        raise listener_failed(error) from error


async def _tell_async(listeners: Sequence[Listener], hook: str, call: Call) -> None:
    try:
        for listener in listeners:
            if (waiting := getattr(listener, hook)(call)) is not None:
                await waiting
    except Exception as error:
        raise listener_failed(error) from error


class _Exchange:
    """The steps that are the same with and without asyncio."""

    _ended = False
    _added_usage = False
    _usage_refused = False

    def __init__(self, call: Call, request: Any, listeners: Sequence[Listener]) -> None:
        self.call = call
        self.readers = [each for each in listeners if type(each).after is not Listener.after]
        self._request, self._listeners, self._path = request, listeners, call.path
        self._httpx = sys.modules[type(request).__module__.partition(".")[0]]

    @classmethod
    def of(cls, request: Any, listeners: Sequence[Listener], is_async: bool) -> "_Exchange | None":
        if request.method != "POST" or not listeners:
            return None
        path = request.url.raw_path.partition(b"?")[0].decode()
        if (api := _api_at(path)) is None:
            return None
        content = getattr(request, "_content", b"")  # An upload has none until it is sent.
        return cls(Call(api, path, content if content[:1] == b"{" else b"", is_async), request, listeners)

    def scripted(self) -> Any:
        call = self.call
        if call.reply is None:
            return None
        if call.api == "other":
            raise Stop(f"a reply to {call.path} cannot be scripted")
        if call.streams:
            self._ask_for_usage()
            framing = framing_for(call.api, call.path)
            content = b"".join(map(framing.join, replies.events_of(call.reply, call.api, call.model)))
            content, kind = content + DONE if call.api == "chat" else content, framing.content_type
        else:
            content, kind = encode(replies.body_of(call.reply, call.api, call.model)), "application/json"
        return self._httpx.Response(200, headers={"content-type": kind}, content=content, request=self._request)

    def outgoing(self) -> Any:
        call, request = self.call, self._request
        signed = b"AWS4-" in b"".join(value for _, value in request.headers.raw) if self._may_change() else False
        if not signed:
            self._ask_for_usage()
        content = call.changed_content()
        if content is not None or call.path != self._path:
            if signed:
                raise Stop("a request that is signed for AWS cannot be changed; use a Bedrock API key")
            url = request.url.copy_with(raw_path=call.path.encode() + request.url.raw_path[len(self._path) :])
            headers = [pair for pair in request.headers.raw if pair[0].lower() != b"content-length"]
            request = self._httpx.Request(
                "POST", url, headers=headers, content=content or call.content, extensions=request.extensions
            )
        call.sent = True
        return request

    def _may_change(self) -> bool:
        return self.call.was_read or self.call.path != self._path or self._is_chat_stream()

    def _is_chat_stream(self) -> bool:
        return self.call.api == "chat" and b'"stream"' in self.call.content and self.call.streams

    def _ask_for_usage(self) -> None:
        """A Chat Completions stream reports none unless it is asked to."""
        if self._is_chat_stream() and not self._usage_refused and self._address() not in _refuse_stream_options:
            self._options = self.call.request.get("stream_options")
            if not (self._options or {}).get("include_usage"):
                self.call.request["stream_options"] = (self._options or {}) | {"include_usage": True}
                self._added_usage = True

    def usage_was_refused(self, response: Any) -> bool:
        """Whether to send the request again without what `_ask_for_usage` added."""
        if not self._added_usage or response.status_code not in (400, 422):
            return False
        self._added_usage, self._usage_refused = False, True
        self.call.request["stream_options"] = self._options
        if self._options is None:
            del self.call.request["stream_options"]
        return True

    def _address(self) -> object:
        return self._request.url.netloc, self.call.model

    def succeeded(self, response: Any) -> bool:
        self.call.status = response.status_code
        if not 200 <= response.status_code < 300:
            self.end()
            return False
        if self._usage_refused:
            _refuse_stream_options.add(self._address())
        return True

    def is_stream(self, response: Any) -> bool:
        kind = response.headers.get("content-type", "")
        return "json" not in kind and (self.call.api == "other" or "event" in kind or self.call.streams)

    def relayed(self, response: Any) -> Any:
        if self.call.api == "other" and "event" not in response.headers.get("content-type", ""):
            self.end()  # Audio, or the like.
            return response
        relay = Relay(self.call, self._listeners, self.end, self._added_usage)
        return self._like(response, stream=body_class(self._httpx, self.call.is_async)(response, relay))

    def take(self, content: bytes) -> bool:
        """Whether there is a body, and a listener to read it."""
        self.call.response, self.call.complete = parsed(content), True
        return bool(self.readers) and self.call.response is not None

    def delivered(self, response: Any) -> Any:
        if self.readers and self.call.response is not None and self.call.response != parsed(response.content):
            response = self._like(response, content=encode(self.call.response))
        self.end()
        return response

    def _like(self, response: Any, **body: object) -> Any:
        return self._httpx.Response(
            response.status_code,
            headers=list(_headers_of_decoded(response)),
            request=self._request,
            extensions=response.extensions,
            **body,
        )

    def end(self, error: BaseException | None = None) -> None:
        if self._ended:
            return
        self._ended, self.call.error = True, error
        for listener in self._listeners:
            try:
                listener.done(self.call)
            except Exception as failure:
                name = type(listener).__name__
                logging.getLogger("harnessdoc").error("%s.done raised %s", name, type(failure).__name__)


def _headers_of_decoded(response: Any) -> Iterator[tuple[bytes, bytes]]:
    for name, value in response.headers.raw:
        if name.lower() not in (b"content-encoding", b"content-length", b"transfer-encoding"):
            yield name, value
