"""A simulated model provider on loopback, for tests, benchmarks and demonstrations. No model is behind it.

It speaks Anthropic's Messages, OpenAI's Chat Completions and Responses, and Gemini's generateContent, whole or
streamed. A token is four characters. Prefixes are cached by each provider's documented rules.

    with ProviderServer() as server:
        server.script += ["Hello", Reply(tool_calls=[("search", {"q": "tents"})]), Failure(529)]
        client = anthropic.Anthropic(base_url=server.url, api_key="none")  # or os.environ |= server.environment
        ...
        server.requests[-1].content, server.requests[-1].body, server.requests[-1].tokens, server.cost_usd()

Run as a program, it prints its environment as JSON and serves until its input is closed. Its one argument is the
number of words in each reply.
"""

import hashlib
import json
import sys
import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

from harnessdoc.pricing.caching import minimum_cacheable_tokens
from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Tokens
from harnessdoc.runtime.calls import Call, api_at
from harnessdoc.runtime.framing import DONE, encode, framing_for
from harnessdoc.runtime.replies import Reply, body_of, events_of

CHARACTERS_PER_TOKEN = 4
LOOK_BACK = 20  # Blocks ahead of one of Anthropic's breakpoints at which a cached prefix is still found.
AUTOMATIC_MINIMUM, AUTOMATIC_STEP = 1024, 128  # Tokens, for OpenAI's and Gemini's caches.
SHORT_LIFE, LONG_LIFE = 300, 3600  # Seconds.
# Without these, LiteLLM downloads its prices when it is imported, and a table of headers when it first calls Claude.
LITELLM_OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True"}


class Failure(NamedTuple):
    status: int = 500
    message: str = "simulated failure"


class Thinking(NamedTuple):
    """A reply that comes after hidden reasoning, which is billed and counts towards the cap."""

    reply: Reply | str
    tokens: int


class Broken(NamedTuple):
    """A stream whose connection drops after some events."""

    reply: Reply | str
    events: int


@dataclass
class Request:
    api: str
    path: str
    headers: dict
    content: bytes
    body: dict
    model: str
    status: int = 200
    tokens: Tokens = Tokens()  # noqa: RUF009 (it is immutable)
    written_for_an_hour: int = 0


class ProviderServer(ThreadingHTTPServer):
    """Answers from `script` while that lasts, and then with `respond(request)`.

    An answer is text, a Reply, a Thinking, a Broken or a Failure. Input above `context_window` tokens is refused.
    `delay` is the seconds that each answer takes. Add seconds to `time_passed` to let cached prefixes expire.
    """

    request_queue_size = 256

    def __init__(self, respond=lambda request: "OK", context_window=None, delay=0.0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.respond, self.context_window, self.delay = respond, context_window, delay
        self.script, self.requests = [], []
        self.time_passed = 0.0
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.environment = {
            "ANTHROPIC_BASE_URL": self.url,
            "ANTHROPIC_API_BASE": self.url,
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "OPENAI_API_BASE": f"{self.url}/v1",
            "GOOGLE_GEMINI_BASE_URL": self.url,
            "GEMINI_API_BASE": f"{self.url}/v1beta",
            **LITELLM_OFFLINE,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
            **{f"{name}_API_KEY": "simulated-key" for name in ("ANTHROPIC", "OPENAI", "GEMINI")},
        }
        self.lock = threading.Lock()
        self._cache = {}  # A prefix's digest -> when it was last used, and how long it lives.

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *raised):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):  # A client may leave a stream.
            super().handle_error(request, client_address)

    def cost_usd(self):
        """The bill for every request so far, at today's list prices."""
        prices, today = Prices(Path(__file__).parent), datetime.now(UTC).date()
        return sum(
            prices.price(each.model, each.tokens, today, parts=(("cache_write_1h", hour),) if hour else ()).total
            for each in self.requests
            if each.status == 200
            for hour in [each.written_for_an_hour]
        )

    def count_input(self, request, blocks):
        """Set the request's input tokens, by reading and writing the cache."""
        total = sum(map(size_of, blocks))
        read, written = (self._marked if request.api == "messages" else self._automatic)(request, blocks)
        request.tokens = Tokens(total - read - written, read, written)

    def _marked(self, request, blocks):
        digests, sizes = prefixes(request.model, map(text_of, blocks)), [0]
        for block in blocks:
            sizes.append(sizes[-1] + size_of(block))
        minimum = minimum_cacheable_tokens(request.model) or AUTOMATIC_MINIMUM
        marks = {end: mark for end, mark in markers(request.body, blocks).items() if sizes[end] >= minimum}
        ends = sorted({end for mark in marks for end in range(max(mark - LOOK_BACK, 1), mark + 1)}, reverse=True)
        read = next((sizes[end] for end in ends if self._refresh(digests[end - 1])), 0)
        for end, mark in marks.items():
            if not self._refresh(digests[end - 1]):
                self._cache[digests[end - 1]] = self._now(), LONG_LIFE if mark.get("ttl") == "1h" else SHORT_LIFE
            if mark.get("ttl") == "1h":
                request.written_for_an_hour = max(sizes[end] - read, 0)
        return read, max([read, *(sizes[end] for end in marks)]) - read

    def _automatic(self, request, blocks):
        text, step = "".join(map(text_of, blocks)), AUTOMATIC_STEP * CHARACTERS_PER_TOKEN
        steps = min(len(text) // step, sum(map(size_of, blocks)) // AUTOMATIC_STEP)
        read = 0
        for number, digest in enumerate(prefixes(request.model, (text[n * step :][:step] for n in range(steps))), 1):
            if number * AUTOMATIC_STEP >= AUTOMATIC_MINIMUM:
                if self._refresh(digest):
                    read = number * AUTOMATIC_STEP
                self._cache[digest] = self._now(), SHORT_LIFE
        return read, 0

    def _refresh(self, digest):
        used, life = self._cache.get(digest, (0, None))
        if life is None or self._now() > used + life:
            return False
        self._cache[digest] = self._now(), life
        return True

    def _now(self):
        return time.monotonic() + self.time_passed


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        server, path = self.server, self.path.partition("?")[0]
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        api = api_at(path)
        if api in (None, "other"):
            return self.fail(Failure(404, f"{path} is not simulated"))
        call = Call(api, path, content, is_async=False)
        request = Request(api, path, dict(self.headers), content, call.request, call.model)
        blocks = blocks_of(call.request)
        if api == "aside":
            server.requests.append(request)
            size = sum(map(size_of, blocks))
            return self.answer(200, "application/json", encode({"input_tokens": size, "totalTokens": size}))
        with server.lock:
            server.requests.append(request)
            answer = refusal(request, blocks, server.context_window) or (
                server.script.pop(0) if server.script else None
            )
        answer = server.respond(request) if answer is None else answer
        if server.delay:
            time.sleep(server.delay)
        if isinstance(answer, Failure):
            request.status = answer.status
            return self.fail(answer)
        with server.lock:
            server.count_input(request, blocks)
        reply, thought, written = within_cap(answer, call.max_tokens)
        request.tokens = request.tokens._replace(output=thought + written)
        usage = usage_of(request, thought)
        if not call.streams:
            return self.answer(200, "application/json", encode(body_of(reply, api, call.model, usage)))
        events = events_of(reply, api, call.model, usage)
        if api == "chat" and not (call.request.get("stream_options") or {}).get("include_usage"):
            events.pop()
        framing = framing_for(api, path)
        frames = [*map(framing.join, events), *([DONE] if api == "chat" else [])]
        self.start(200, framing.content_type, "Transfer-Encoding", "chunked")
        self.close_connection = isinstance(answer, Broken)
        for frame in frames[: answer.events] if isinstance(answer, Broken) else [*frames, b""]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(frame), frame))
        return None

    def fail(self, failure):
        error = {"type": "api_error", "code": failure.status, "status": "SIMULATED", "message": failure.message}
        self.answer(failure.status, "application/json", encode({"type": "error", "error": error}))

    def answer(self, status, kind, content):
        self.start(status, kind, "Content-Length", len(content))
        self.wfile.write(content)

    def start(self, status, kind, *length):
        self.send_response_only(status)
        self.send_header("Content-Type", kind)
        self.send_header("Retry-After-Ms", "1")
        self.send_header(*length)
        self.end_headers()


def blocks_of(body):
    """A request's parts, in the order in which providers cache them."""
    blocks = []
    for name in ("tools", "system", "instructions", "systemInstruction", "messages", "input", "contents"):
        for item in listed(body.get(name)):
            if isinstance(item, dict) and "role" in item and not item.keys() & {"tool_calls", "tool_call_id"}:
                blocks += listed(item.get("content") or item.get("parts"))
            else:
                blocks.append(item)
    return [{"text": block} if isinstance(block, str) else block for block in blocks]


def listed(value):
    return value if isinstance(value, list) else [value] if value else []


def text_of(block):
    return block.get("text") or json.dumps({name: value for name, value in block.items() if name != "cache_control"})


def size_of(block):
    return -(-len(text_of(block)) // CHARACTERS_PER_TOKEN)


def prefixes(model, texts):
    digest, digests = hashlib.sha256(model.encode()), []
    for text in texts:
        digest.update(text.encode(errors="surrogatepass") + b"\0")
        digests.append(digest.digest())
    return digests


def markers(body, blocks):
    """Anthropic's breakpoints, by the number of blocks that each covers."""
    marks = {number: block["cache_control"] for number, block in enumerate(blocks, 1) if block.get("cache_control")}
    return marks | {len(blocks): body["cache_control"]} if body.get("cache_control") else marks


def refusal(request, blocks, context_window):
    if request.api == "messages" and len(markers(request.body, blocks)) > 4:
        return Failure(400, "at most 4 blocks may have cache_control")
    if context_window and (size := sum(map(size_of, blocks))) > context_window:
        return Failure(400, f"prompt is too long: {size} tokens > {context_window} maximum")
    return None


def within_cap(answer, cap):
    """The reply as far as the cap lets it go, with the tokens of its reasoning and of its text."""
    thought = answer.tokens if isinstance(answer, Thinking) else 0
    reply = answer.reply if isinstance(answer, Thinking | Broken) else answer
    reply = Reply(reply) if isinstance(reply, str) else reply
    text = "".join(reply.pieces)
    written = (size_of({"text": text}) if text else 0) + sum(size_of({name: args}) for name, args in reply.tool_calls)
    if cap is None or thought + written <= cap:
        return reply, thought, written
    written = max(cap - thought, 0)
    return Reply(text[: written * CHARACTERS_PER_TOKEN], cut_off=True), cap - written, written


def usage_of(request, thought):
    tokens, hour = request.tokens, request.written_for_an_hour
    if request.api == "messages":
        return {
            "input_tokens": tokens.uncached_input,
            "cache_read_input_tokens": tokens.cache_read,
            "cache_creation_input_tokens": tokens.cache_write,
            "cache_creation": {
                "ephemeral_5m_input_tokens": tokens.cache_write - hour,
                "ephemeral_1h_input_tokens": hour,
            },
            "output_tokens": tokens.output,
            "service_tier": "standard",
        }
    if request.api == "gemini":
        return {
            "promptTokenCount": tokens.input,
            "cachedContentTokenCount": tokens.cache_read,
            "candidatesTokenCount": tokens.output - thought,
            "thoughtsTokenCount": thought,
            "totalTokenCount": tokens.input + tokens.output,
        }
    given, written = ("prompt", "completion") if request.api == "chat" else ("input", "output")
    return {
        f"{given}_tokens": tokens.input,
        f"{given}_tokens_details": {"cached_tokens": tokens.cache_read},
        f"{written}_tokens": tokens.output,
        f"{written}_tokens_details": {"reasoning_tokens": thought},
        "total_tokens": tokens.input + tokens.output,
    }


if __name__ == "__main__":
    words = Reply(["word "] * int(sys.argv[1] if sys.argv[1:] else 1))
    with ProviderServer(lambda request: words) as running:
        print(json.dumps(running.environment), flush=True)
        sys.stdin.read()
