"""Takes one HTTP request, of httpx or httpx2, through its listeners."""

import functools
import logging
import sys
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any

from harnessdoc.runtime import replies
from harnessdoc.runtime.calls import Api, Call, Listener, Stop, api_at
from harnessdoc.runtime.framing import DONE, encode, framing_for, parsed
from harnessdoc.runtime.streams import Decoded, Relay, body_class, listener_failed

_refuse_stream_options: set[object] = set()  # Addresses of servers that imitate OpenAI and lack the parameter.


def send(send_on: Callable[[Any], Any], request: Any, listeners: Sequence[Listener]) -> Any:
    """What `send_on(request)` returns, unless a listener has it otherwise."""
    exchange = _Exchange.of(request, listeners, is_async=False)
    if exchange is None:
        return send_on(request)
    if exchange.call.api == "aside":
        _tell(listeners, "aside", exchange.call)
        return send_on(exchange.outgoing())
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
    if exchange.call.api == "aside":
        await _tell_async(listeners, "aside", exchange.call)
        return await send_on(exchange.outgoing())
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
        self._mentions_stream = call.content.rfind(b'"stream"') > 0

    @property
    def _httpx(self) -> Any:
        return sys.modules[type(self._request).__module__.partition(".")[0]]

    @classmethod
    def of(cls, request: Any, listeners: Sequence[Listener], is_async: bool) -> "_Exchange | None":
        if request.method != "POST" or not listeners:
            return None
        api, path = _endpoint(request.url.raw_path)
        if api is None:
            return None
        content = getattr(request, "_content", b"")  # An upload has none until it is sent.
        if api == "aside" and path.endswith("/sessions") and (parsed(content) or {}).get("initial_events"):
            api = "other"  # The hosted agent starts work at once.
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
        self._ask_for_usage()
        content = call.changed_content()
        if content is not None or call.path != self._path:
            if self._is_signed():
                raise Stop("a request that is signed for AWS cannot be changed; use a Bedrock API key")
            # The SDK keeps its own request, and may send it again.
            request = self._copy_of(request, content or call.content)
        call.sent = True
        return request

    def _copy_of(self, request: Any, content: bytes) -> Any:
        url = request.url
        if self.call.path != self._path:
            url = url.copy_with(raw_path=self.call.path.encode() + url.raw_path[len(self._path) :])
        headers = request.headers.copy()
        headers["Content-Length"] = str(len(content))
        stream = self._httpx.ByteStream(content)
        changed = self._httpx.Request("POST", url, headers=headers, stream=stream, extensions=request.extensions)
        changed.read()
        return changed

    def _is_signed(self) -> bool:
        return _header(self._request, b"authorization").startswith(b"AWS4-")

    def _ask_for_usage(self) -> None:
        """A Chat Completions stream reports none unless it is asked to."""
        call = self.call
        if call.api != "chat" or not self._mentions_stream or b'"include_usage":true' in call.content:
            return
        if self._usage_refused or not call.streams or self._address() in _refuse_stream_options or self._is_signed():
            return
        self._options = call.request.get("stream_options")
        if not (self._options or {}).get("include_usage"):
            call.request["stream_options"] = (self._options or {}) | {"include_usage": True}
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
        return self._request.url.raw_host, self.call.request.get("model")

    def succeeded(self, response: Any) -> bool:
        self.call.status = response.status_code
        if not 200 <= response.status_code < 300:
            self.end()
            return False
        if self._usage_refused:
            _refuse_stream_options.add(self._address())
        return True

    def is_stream(self, response: Any) -> bool:
        call = self.call
        if call.api != "other" and "stream" not in call.path and not self._mentions_stream:
            return False
        kind = _header(response, b"content-type")
        return b"json" not in kind and (call.api == "other" or b"event" in kind or call.streams)

    def relayed(self, response: Any) -> Any:
        if self.call.api == "other" and b"event" not in _header(response, b"content-type"):
            self.end()  # Audio, or the like.
            return response
        relay = Relay(self.call, self._listeners, self.end, self._added_usage)
        body = body_class(self._httpx, self.call.is_async)
        if response.is_closed or _header(response, b"content-encoding"):
            return self._like(response, stream=body(Decoded(response), relay))
        response.stream = body(response.stream, relay)
        return response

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


@functools.lru_cache(maxsize=256)
def _endpoint(target: bytes) -> tuple[Api | None, str]:
    path = target.partition(b"?")[0].decode()
    return api_at(path), path


def _header(message: Any, wanted: bytes) -> bytes:
    """Quicker than httpx's own look-up, which first works out how all the headers are encoded."""
    for name, value in message.headers.raw:
        if name.lower() == wanted:
            return bytes(value)
    return b""


def _headers_of_decoded(response: Any) -> Iterator[tuple[bytes, bytes]]:
    for name, value in response.headers.raw:
        if name.lower() not in (b"content-encoding", b"content-length", b"transfer-encoding"):
            yield name, value
