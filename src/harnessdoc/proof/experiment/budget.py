"""The listener that applies a variant to each call, and keeps all calls within the budget."""

import asyncio
import math
import os
import re
import sys
import threading
import time
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from harnessdoc.log import calling_site
from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Unpriced
from harnessdoc.proof.experiment.overrides import overridden
from harnessdoc.proof.experiment.processes import ELSEWHERE
from harnessdoc.runtime.calls import Call, Listener, Stop
from harnessdoc.runtime.recording import usage_line
from harnessdoc.usage.records import Unreadable
from harnessdoc.usage.responses import price_response

MOST_FAILURES = 100  # In a row. Failed calls are free, so the budget alone would not end a loop of them.
_POLL_SECONDS = 0.005
_SPENT = "the budget is spent"
_HIDDEN_TOKENS = 2_000  # A generous allowance for what providers add to a prompt, such as the rules of tool use.
_OPEN_ENDED_KEYS = {
    *("previous_response_id", "conversation", "prompt", "cachedContent", "container", "context_management"),
    *("service_tier", "serviceTier", "speed", "inference_geo", "mcp_servers", "web_search_options", "prediction"),
    *("fallbacks", "modalities"),
}
_MEDIA = re.compile(rb'"(image_url|file_id|file_url|file_data|input_audio|source|inline_?[dD]ata|fileData)" ?:')
_admitted: ContextVar[Call | None] = ContextVar("harnessdoc_admitted", default=None)
_NEVER_SENT = ("ConnectError", "ConnectTimeout", "PoolTimeout", "ClientConnectorError", "ClientConnectorDNSError")


def most_cost(call: Call, prices: Prices) -> float:
    """Dollars that the call cannot exceed: infinite if the request does not say. Raises Unpriced."""
    tokens = len(call.content) + _HIDDEN_TOKENS  # No token is shorter than a byte.
    rates = prices.rates(call.model, datetime.now(UTC).date(), input_tokens=tokens)
    request = call.request
    if call.api == "other" or call.max_tokens is None or request.keys() & _OPEN_ENDED_KEYS:
        return math.inf
    if _MEDIA.search(call.content) or not all(map(_is_own_tool, request.get("tools") or ())):
        return math.inf
    replies: int = request.get("n") or (request.get("generationConfig") or {}).get("candidateCount") or 1
    input_rate = max(rate for name, rate in rates.items() if name.startswith(("input", "cache")))
    output_rate = max((rate for name, rate in rates.items() if name.startswith("output")), default=math.inf)
    return (tokens * input_rate + replies * call.max_tokens * output_rate) / 1e6 + rates.get("request", 0) / 1e3


def _is_own_tool(tool: dict[str, Any]) -> bool:
    """A tool that the provider runs adds tokens and fees without limit."""
    if "type" in tool:
        return tool["type"] in ("function", "custom")
    return "name" in tool or tool.keys() <= {"functionDeclarations", "function_declarations"}


class Budget(Listener):
    """A call starts only while what is spent, with the most that calls in flight can cost, is under the budget.

    Otherwise it waits for them. So whatever the last call to start costs is all that can go over.
    """

    def __init__(self, setup: dict[str, Any], prices: Prices, tell: Callable[..., None]) -> None:
        self.checking = False  # A check may ask a model too. That is spend, but not the variant's.
        self.stopped: str | None = None
        self._overrides: dict[str, str] = setup["model_overrides"]
        self._max_tokens: int | None = setup["max_tokens"]
        self._allow_unpriced: bool = setup["allow_unpriced"]
        self._prices, self._tell = prices, tell
        self._lock, self._pid = threading.RLock(), os.getpid()
        self._in_flight: dict[Call, tuple[float, int]] = {}  # Each call's reservation and thread.
        self._failures = 0
        self._left: float | None = None  # None while it is another variant's turn to spend.

    def begin_turn(self, left: float) -> None:
        self._left = left

    def end_turn(self) -> bool:
        """False while calls are in flight. One that the application starts later waits for the next turn."""
        with self._lock:
            if not self._in_flight:
                self._left = None
            return self._left is None

    def is_sending(self) -> bool:
        """Whether the running asyncio task is at work on a call in flight."""
        return _admitted.get() in self._in_flight

    def before(self, call: Call) -> Awaitable[None] | None:
        if os.getpid() != self._pid:
            self.stop("error", ELSEWHERE)
            raise Stop(self.stopped)
        call.read_ahead = True  # A stream left open would hold its reservation, and one dropped would have no price.
        call.state[self] = calling_site(sys._getframe()), self._apply_variant(call), self.checking
        try:
            reserve = most_cost(call, self._prices)
        except Unpriced as error:
            reserve = 0.0
            self._unpriced(f"a call to {call.model or call.path} cannot be priced ({error})")
        if call.is_async:
            return self._admit_async(call, reserve)
        while not self._admit(call, reserve):
            time.sleep(_POLL_SECONDS)
        return None

    def done(self, call: Call) -> None:
        with self._lock:
            if call not in self._in_flight:
                if isinstance(call.error, Stop):
                    self.stop("error", str(call.error))
                return
            site, changed, checking = call.state[self]
            line, reserved = usage_line(call, site), self._in_flight[call][0]
            cost, problem = self._cost(call, line)
            # An answer that was lost may have been billed.
            held = reserved if cost is None and not call.complete and reserved < math.inf else 0.0
            assert self._left is not None
            self._left -= cost or held
            about = {"line": line, "changed": changed, "checking": checking, "cut_off": call.cut_off}
            self._tell("call", **about, status=call.status, cost=cost, held=held)
            self._failures = 0 if call.complete else self._failures + 1
            if isinstance(call.error, Stop):
                self.stop("error", str(call.error))
            elif self._failures >= MOST_FAILURES:
                self.stop("error", f"{MOST_FAILURES} calls in a row failed, the last with status {call.status}")
            elif cost is None and not held:
                self._unpriced(f"a call to {call.model or call.path} could not be priced ({problem})")
            del self._in_flight[call]

    def unseen(self, description: str) -> None:
        self._unpriced(f"{description} cannot be priced")
        if self._left is not None and self._left <= 0:
            self.stop("budget", _SPENT)
        if self.stopped:
            raise Stop(self.stopped)
        self._tell("unseen")

    def _unpriced(self, reason: str) -> None:
        if not self._allow_unpriced:
            self.stop("unpriced", reason)

    def stop(self, kind: str, reason: str) -> None:
        """No call starts from now on. The runner is told at once, in case the application swallows the exception."""
        with self._lock:
            if not self.stopped:
                self.stopped = reason
                self._tell("stop", kind=kind, reason=reason)

    def _apply_variant(self, call: Call) -> bool:
        if self.checking or call.api == "other":
            return False
        was = call.model, call.max_tokens
        if (model := overridden(call.model, self._overrides)) != call.model:
            call.model = model
        if self._max_tokens:
            call.max_tokens = self._max_tokens
        return was != (call.model, call.max_tokens)

    async def _admit_async(self, call: Call, reserve: float) -> None:
        while not self._admit(call, reserve):
            await asyncio.sleep(_POLL_SECONDS)
        _admitted.set(call)

    def _admit(self, call: Call, reserve: float) -> bool:
        with self._lock:
            if self._left is None:
                return False
            thread = threading.get_ident()
            if not self.stopped and sum(held for held, _ in self._in_flight.values()) < self._left:
                self._tell("sent")
                self._in_flight[call] = reserve, thread
                return True
            # Even a refusal waits: raised sooner, it could cancel calls that are being billed.
            if any(call.is_async or other != thread for _, other in self._in_flight.values()):
                return False
            if self._in_flight:
                self.stop("error", "a blocking call cannot wait for the async calls that hold the rest of the budget")
            self.stop("budget", _SPENT)
            raise Stop(self.stopped)

    def _cost(self, call: Call, line: Any) -> tuple[float | None, str | None]:
        """Dollars, or why they are unknown."""
        if not call.sent or (call.status or 0) >= 300 or type(call.error).__name__ in _NEVER_SENT:
            return 0.0, None
        if not call.complete or line is None:
            return None, "its usage never arrived"
        try:
            priced = price_response(line["response"], self._prices, datetime.now(UTC), model=line.get("model"))
        except Unreadable as error:
            return None, str(error)
        return (priced.cost.total if priced.cost else None), priced.unpriced_reason
