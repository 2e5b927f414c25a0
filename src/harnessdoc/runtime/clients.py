"""Attaches listeners to an SDK's client, to LiteLLM, or to the whole process."""

import functools
import inspect
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from types import FrameType, MethodType, ModuleType
from typing import Any, TypeVar

from harnessdoc.runtime.calls import Listener
from harnessdoc.runtime.exchange import send, send_async
from harnessdoc.runtime.framing import parsed

Client = TypeVar("Client")
Listeners = Callable[[], Sequence[Listener]]

_LITELLM_NATIVE = "litellm.rust_bridge.runtime"
INTERCEPTED_MODULES = ("httpx", "httpx2", "google.genai", _LITELLM_NATIVE)
_ATTACHED = "_harnessdoc_listeners"
_of_litellm: list[Listener] = []
_of_process: list[Listener] = []


def attach(client: Client, listener: Listener) -> Client:
    """Have `listener` hear the calls of an Anthropic, OpenAI or Gemini client, or of the `litellm` module.

    The client is changed in place and returned. Clients that share its connection pool, such as the copies that
    `with_options` makes, share its listeners. A listener that equals one already attached is left out.
    """
    listeners = _listeners_of(client)
    if listener not in listeners:
        listeners.append(listener)
    return client


def attach_to_process(listener: Listener) -> None:
    """Have `listener` hear every client in the modules given to `intercept_module`, after the client's own."""
    _of_process.append(listener)


def intercept_module(module: ModuleType) -> None:
    """`module` is one of INTERCEPTED_MODULES."""
    if _ATTACHED not in vars(module):
        setattr(module, _ATTACHED, True)
        if module.__name__ == "google.genai":
            _intercept_aiohttp(module._api_client.BaseApiClient, _shared_listeners)
        elif module.__name__ == _LITELLM_NATIVE:
            _notice_native_calls(module)
        else:
            _intercept_httpx(module.Client, _shared_listeners)
            _intercept_httpx(module.AsyncClient, _shared_listeners)


def _listeners_of(client: Any) -> list[Listener]:
    if getattr(client, "__name__", None) == "litellm":
        # LiteLLM makes clients as it goes, and its functions may have been imported by name.
        for name in {"httpx", "httpx2", _LITELLM_NATIVE} & sys.modules.keys():
            intercept_module(sys.modules[name])
        return _of_litellm
    gemini = getattr(client, "_api_client", None)
    owner = gemini or getattr(client, "_client", None)
    if gemini is None and not hasattr(owner, "send"):
        raise TypeError(f"expected an Anthropic, OpenAI or Gemini client, or litellm; got {type(client).__name__}")
    if gemini and hasattr(gemini, "_use_google_auth_sync") and gemini._use_google_auth_sync():
        raise TypeError("a Gemini client that uses mutual TLS cannot be instrumented")
    if _ATTACHED not in vars(owner):
        listeners: list[Listener] = []
        setattr(owner, _ATTACHED, listeners)
        for pool in (gemini._httpx_client, gemini._async_httpx_client) if gemini else (owner,):
            if pool is not None:
                _intercept_httpx(pool, lambda: listeners)
        if gemini:
            _intercept_aiohttp(gemini, lambda: listeners)
    attached: list[Listener] = getattr(owner, _ATTACHED)
    return attached


def _shared_listeners() -> Sequence[Listener]:
    frame: FrameType | None = sys._getframe() if _of_litellm else None
    while frame:
        if str(frame.f_globals.get("__name__")).partition(".")[0] == "litellm":
            return _of_litellm + _of_process
        frame = frame.f_back
    return _of_process


def _notice_native_calls(runtime: ModuleType) -> None:
    """LiteLLM sends a few kinds of request from Rust, where they cannot be followed."""

    def noticing(run: Callable[..., Any], context: Any, **options: Any) -> Any:
        def native(binding: object) -> Any:
            if not context.route.value.startswith("token"):  # Counting tokens calls no model.
                for listener in _of_litellm + _of_process:
                    listener.unseen(f"a call through LiteLLM's native {context.route.value} route")
            return options["native"](binding)

        return run(context, **options | {"native": native})

    for name in {"run", "arun"} & vars(runtime).keys():
        setattr(runtime, name, functools.partial(noticing, getattr(runtime, name)))


def _replace(target: Any, name: str, intercepted: Callable[..., Any]) -> None:
    """Put `intercepted(original, self, ...)` in place of a method, on a class or on one instance."""
    is_class = isinstance(target, type)
    own = getattr(target, name) if is_class or name in vars(target) else None

    def replacement(self: Any, *args: Any, **options: Any) -> Any:
        # An instance looks it up at each call, so that what we or a tracer later put on its class still runs.
        original = own if own and not is_class else (own or getattr(type(self), name)).__get__(self)
        return intercepted(original, self, *args, **options)

    async def replacement_async(self: Any, *args: Any, **options: Any) -> Any:
        return await replacement(self, *args, **options)

    method = replacement_async if inspect.iscoroutinefunction(intercepted) else replacement
    setattr(target, name, method if is_class else MethodType(method, target))


def _intercept_httpx(target: Any, listeners: Listeners) -> None:
    """`target` is a client or a class of clients."""

    def intercepted(original: Any, _: object, request: Any, **options: Any) -> Any:
        return send(lambda outgoing: original(outgoing, **options), request, listeners())

    async def intercepted_async(original: Any, _: object, request: Any, **options: Any) -> Any:
        return await send_async(lambda outgoing: original(outgoing, **options), request, listeners())

    _replace(target, "send", intercepted_async if hasattr(target, "aclose") else intercepted)


def _intercept_aiohttp(target: Any, listeners: Listeners) -> None:
    """Gemini's async calls go through aiohttp if it is installed. They are dressed as httpx's for the listeners."""

    async def intercepted(original: Any, api_client: Any, asked: Any, stream: bool = False, **options: Any) -> Any:
        if not api_client._use_aiohttp() or not isinstance(asked.data, dict):
            return await original(asked, stream, **options)
        from google.genai._api_client import HttpRequest, HttpResponse
        from google.genai.errors import APIError

        sdk = sys.modules[HttpResponse.__module__]
        httpx = getattr(sdk, "httpx2", None) or sdk.httpx  # Earlier releases take only the responses of httpx.
        request = httpx.Request(asked.method, asked.url, json=asked.data)

        async def send_on(outgoing: Any) -> Any:
            changed = HttpRequest(**vars(asked) | {"url": str(outgoing.url), "data": parsed(outgoing.content)})
            try:
                answer = await original(asked if outgoing is request else changed, stream, **options)
            except APIError as error:
                return httpx.Response(error.code, extensions={"error": error})
            headers = {name: value for name, value in answer.headers.items() if name.lower() != "content-encoding"}
            if stream:
                return httpx.Response(200, headers=headers, stream=_aiohttp_body(httpx)(answer.response_stream))
            return httpx.Response(200, headers=headers, content=answer.response_stream[0])

        response = await send_async(send_on, request, listeners())
        if "error" in response.extensions:
            raise response.extensions["error"]
        return HttpResponse(response.headers, response if stream else [response.text])

    _replace(target, "_async_request_once", intercepted)


@functools.cache
def _aiohttp_body(httpx: Any) -> Any:
    class Body(httpx.AsyncByteStream):  # type: ignore[misc]
        def __init__(self, response: Any) -> None:
            self._response = response

        async def __aiter__(self) -> AsyncIterator[bytes]:
            async for data in self._response.content.iter_any():
                yield data

        async def aclose(self) -> None:
            self._response.release()

    return Body
