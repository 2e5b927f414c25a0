"""A model call as listeners see it.

Calls are intercepted where the SDK hands its HTTP request to the client library, so a listener deals in the
provider's wire format (`call.api`), whichever SDK, helper or framework made the request. Each attempt that an SDK
makes is one call. To attach a listener:

    class Cheaper(Listener):
        def before(self, call: Call) -> None:
            call.model = "claude-haiku-4-5"

    clients.attach(Anthropic(), Cheaper())

`before` runs on the caller's stack and in its context, so it can read context variables and ask `log.calling_site`.
Later hooks may run elsewhere: leave what they need in `call.state`.
"""

import functools
import logging
import re
from collections.abc import Awaitable, Iterable
from typing import Any, Literal
from urllib.parse import quote, unquote

from harnessdoc.log import current_task
from harnessdoc.runtime.framing import encode, parsed
from harnessdoc.runtime.replies import Json, Reply

# "other" is a billed request that is no conversation in one of the first four formats: embeddings, images, batches,
# hosted agents, Gemini's Interactions, Bedrock's Converse. An "aside" carries the user's words but asks for no reply:
# a token count, a moderation check, a conversation or a cache that the provider is to keep.
Api = Literal["messages", "chat", "responses", "gemini", "other", "aside"]

_PATHS: dict[Api, re.Pattern[str]] = {
    "aside": re.compile(
        r"/(count_tokens|count-tokens(:rawPredict)?|responses/input_tokens|moderations|cachedContents"
        r"|conversations(/.+/items)?|threads(/.+/messages)?|v1/sessions|v1/deployments(/[^/]+)?)$"
        r"|:(count|compute)Tokens$"
    ),
    "messages": re.compile(r"/v1/messages$|anthropic[./].*(/invoke(-with-response-stream)?|[rR]awPredict)$"),
    "chat": re.compile(r"/chat/completions$"),
    "responses": re.compile(r"/responses$"),
    "gemini": re.compile(r":(streamG|g)enerateContent$"),
    "other": re.compile(
        r"/(completions|embeddings|batches|interactions|decisions|responses/compact|converse(-stream)?"
        r"|invoke(-with-\w+-stream)?|async-invoke|images/\w+|videos(/edits|/extensions|/.+/remix)?"
        r"|audio/(speech|transcriptions|translations)|realtime/calls(/.+/accept)?|live/sessions(/.+/(accept|fork))?"
        r"|(threads|evals)/(.+/)?runs|submit_tool_outputs|graders/run|fine_tuning/jobs|(batchPrediction|tuning)Jobs"
        r"|agents/sessions(/.+/events)?|automations/.+/invocations"
        r"|v1/(sessions/.+/events|deployments/.+/run|dreams)|v1\w*/triggers/.+/executions)$"
        r"|:(embedContent|batchEmbedContents|asyncBatchEmbedContent|batchGenerateContent|predict|predictLongRunning"
        r"|(streamR|r)awPredict)$"
    ),
}
_MODEL_IN_PATH = re.compile(r"(?<=/models/)[^:]+(?=:\w+$)|(?<=/model/).+(?=/(invoke|converse)[-a-z]*$)")
_CUT_OFF = ("max_tokens", "length", "MAX_TOKENS", "max_output_tokens")


class Stop(BaseException):
    """Ends a call and the code that made it. Neither an SDK's retries nor `except Exception` can swallow it."""


def api_at(path: str) -> Api | None:
    """The format of a POST to `path`, or None if no conversation is sent there."""
    return next((api for api, pattern in _PATHS.items() if pattern.search(path)), None)


class Call:
    """One request to a model, and what became of it."""

    reply: Reply | None = None  # Set it in `before`, and nothing is sent: the SDK gets this, streamed if it asked.
    read_ahead = False  # Set it in `before`, and a stream is read to its end before the SDK sees any of it.
    response: Json | None = None  # The whole body. For a stream, only its id, model, usage and reason to stop, so far.
    status: int | None = None  # The HTTP status. None if the call was refused, or if no answer came.
    error: BaseException | None = None  # What was raised: a Stop, a connection error, a cancellation.
    sent = False  # False if it was refused or scripted, and so cost nothing.
    complete = False  # The answer arrived to its end. If not, the usage in `response` is at best a lower bound.
    _request: Json | None = None

    def __init__(self, api: Api, path: str, content: bytes, is_async: bool) -> None:
        self.api = api
        self.path = path
        self.content = content  # The request's body as the SDK wrote it.
        self.is_async = is_async
        self.task_id = current_task.get()
        self.state: dict[object, Any] = {}  # For listeners: keep what you need under `self`.

    @property
    def request(self) -> Json:
        """The request's body. Change it in place."""
        if self._request is None:
            self._request = parsed(self.content) or {}
        return self._request

    @property
    def model(self) -> str:
        return self.model_in_path or str(self.request.get("model") or "")

    @model.setter
    def model(self, model: str) -> None:
        if self.model_in_path:
            self.path = _MODEL_IN_PATH.sub(quote(model, safe=":@"), self.path)
        else:
            self.request["model"] = model

    @property
    def model_in_path(self) -> str | None:
        found = _MODEL_IN_PATH.search(self.path) if "/model" in self.path else None
        return unquote(found[0]) if found else None

    @property
    def max_tokens(self) -> int | None:
        """The cap on output, whatever this API calls it."""
        section, name = self._cap_field()
        cap: int | None = (self.request.get(section) or {} if section else self.request).get(name)
        return cap

    @max_tokens.setter
    def max_tokens(self, cap: int) -> None:
        section, name = self._cap_field()
        (self.request.setdefault(section, {}) if section else self.request)[name] = cap

    @property
    def streams(self) -> bool:
        return "stream" in self.path.rpartition("/")[2] or bool(self.request.get("stream"))

    @property
    def cut_off(self) -> bool:
        """Whether the cap on output ended the reply."""
        body = self.response or {}
        reasons = [body.get("stop_reason"), (body.get("incomplete_details") or {}).get("reason")]
        reasons += (choice.get("finish_reason") for choice in body.get("choices") or ())
        reasons += (candidate.get("finishReason") for candidate in body.get("candidates") or ())
        return any(reason in _CUT_OFF for reason in reasons)

    def changed_content(self) -> bytes | None:
        """The body to send, if a listener changed it."""
        if self._request is None or self._request == (parsed(self.content) or {}):
            return None
        return encode(self._request)

    def _cap_field(self) -> tuple[str | None, str]:
        if self.api == "gemini":
            config = self.request.get("generationConfig") or {}
            return "generationConfig", "max_output_tokens" if "max_output_tokens" in config else "maxOutputTokens"
        if self.api == "responses":
            return None, "max_output_tokens"
        if self.api == "chat" and self.request.get("max_tokens") is None:
            return None, "max_completion_tokens"
        return None, "max_tokens"


class Listener:
    """Override what you need. Listeners are called in the order in which they were attached.

    To refuse a request, withhold a response or end a stream, raise Stop or a subclass. Any other exception becomes
    the cause of a Stop, because an SDK would take it for a broken connection and try again. When `call.is_async`,
    `before`, `after` and `aside` may return an awaitable.
    """

    def before(self, call: Call) -> Awaitable[None] | None:
        """Nothing is sent yet. Change `call.request`, `call.model` or `call.max_tokens`, or set `call.reply`."""
        return None

    def chunk(self, call: Call, event: Json) -> Iterable[Json]:
        """An event of a stream. Return the events to pass on: it, changed or not, those held back before, or none."""
        return (event,)

    def flush(self, call: Call) -> Iterable[Json]:
        """The reply has ended, and `chunk` will not be called again. Return the events that are still held back."""
        return ()

    def after(self, call: Call) -> Awaitable[None] | None:
        """A successful answer that is not a stream is in `call.response`. Changes to it reach the application."""
        return None

    def done(self, call: Call) -> None:
        """Called once for every call, however it ended, even if an earlier listener refused it before your `before`.

        It must not raise. For a stream that the application dropped, the garbage collector calls it, on any thread
        and between any two statements: take only re-entrant locks.
        """

    def aside(self, call: Call) -> Awaitable[None] | None:
        """As `before`, for a request whose `api` is "aside". No other hook hears of it."""
        return None

    def unseen(self, description: str) -> None:
        """A call is about to leave by a way that no other hook hears of. Raise Stop to refuse it."""
        _warn_once(description)


@functools.cache
def _warn_once(description: str) -> None:
    logging.getLogger("harnessdoc").warning("%s is neither logged nor controlled", description)
