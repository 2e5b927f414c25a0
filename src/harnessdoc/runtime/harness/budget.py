"""One run's limits on calls, dollars and time."""

import asyncio
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Tokens, Unpriced
from harnessdoc.runtime.calls import Call
from harnessdoc.runtime.harness.hooks import BudgetExceeded, Chunk

if TYPE_CHECKING:
    from harnessdoc.runtime.harness.runs import Run

_UNCAPPED_OUTPUT = 32_000  # Tokens set aside for a call that names no cap.
_POLL_SECONDS = 0.005
_IDLE_SECONDS = 5  # A stream that nobody has read for this long may be waiting for the very call that waits for it.
_QUICK_REFUSALS, _SLOW_REFUSAL_SECONDS = 100, 0.1  # A bare `except:` swallows even a Stop. Its loop can only be slowed.
_NEVER_SENT = ("Connect", "PoolTimeout", "ClientConnector")


@dataclass
class _Flight:
    reserved: float
    thread: int
    heard: float = 0.0


class Budget:
    """A call waits while those in flight could use up the dollars. So only the last to start can go over."""

    def __init__(self, limits: dict[str, float], prices: Callable[[], Prices]) -> None:
        self._calls_left = limits.get("max_model_calls", math.inf)
        self._usd_left = limits.get("max_usd", math.inf)
        self._ends = time.monotonic() + limits.get("deadline", math.inf)
        self._limits, self._prices = limits, prices
        self._flights: dict[Call, _Flight] = {}
        self._refusals = 0
        self._lock = threading.RLock()

    async def before_model(self, run: "Run", call: Call) -> None:
        try:
            reserved = self._reservation(call)
            while not self._admit(call, reserved):
                await _pause(call, _POLL_SECONDS)
        except BudgetExceeded:
            self._refusals += 1
            if self._refusals > _QUICK_REFUSALS:
                await _pause(call, _SLOW_REFUSAL_SECONDS)
            raise

    def chunk(self, run: "Run", chunk: Chunk) -> None:
        if flight := self._flights.get(chunk.call):
            flight.heard = time.monotonic()

    def before_tool(self, run: "Run", tool: object) -> None:
        self._check_time()

    def settle(self, call: Call, cost: float | None) -> None:
        """A call whose usage never arrived may have been billed, so it uses up what was set aside for it."""
        with self._lock:
            if (flight := self._flights.get(call)) is not None:
                refused = not call.sent or (call.status or 0) >= 300
                if not refused and not type(call.error).__name__.startswith(_NEVER_SENT):
                    self._usd_left -= flight.reserved if cost is None else cost
                del self._flights[call]

    def _reservation(self, call: Call) -> float:
        if self._usd_left == math.inf or call.reply is not None:
            return 0.0
        output = 0 if call.path.endswith("/embeddings") else call.max_tokens or _UNCAPPED_OUTPUT
        try:  # No token is shorter than a byte.
            most = Tokens(len(call.content), output=output)
            return self._prices().price(call.model, most, datetime.now(UTC).date()).total
        except Unpriced as error:
            raise BudgetExceeded(
                f"max_usd cannot be kept, as {call.model or call.path} is unpriced ({error}); "
                "add its price to harnessdoc.pricing.json"
            ) from None

    def _admit(self, call: Call, reserved: float) -> bool:
        with self._lock:
            self._check_time()
            if self._calls_left <= 0:
                raise self._reached("max_model_calls")
            if self._usd_left <= 0:
                raise self._reached("max_usd")
            flights = self._flights.copy()
            if sum(flight.reserved for flight in flights.values()) < self._usd_left:
                self._calls_left -= 1
                self._flights[call] = _Flight(reserved, threading.get_ident())
                return True
            if not any(_will_end(other, flight, call) for other, flight in flights.items()):
                raise BudgetExceeded("what is left of max_usd is set aside for a call or stream that is still open")
            return False

    def _check_time(self) -> None:
        if time.monotonic() >= self._ends:
            raise self._reached("deadline")

    def _reached(self, limit: str) -> BudgetExceeded:
        return BudgetExceeded(f"the run reached its {limit} of {self._limits[limit]:g}{' s' * (limit == 'deadline')}")


def _will_end(other: Call, flight: _Flight, waiting: Call) -> bool:
    if not waiting.is_async and flight.thread == threading.get_ident():
        return False
    if other.status is None or not other.streams:
        return True
    flight.heard = flight.heard or time.monotonic()
    return time.monotonic() - flight.heard < _IDLE_SECONDS


async def _pause(call: Call, seconds: float) -> None:
    if call.is_async:
        await asyncio.sleep(seconds)
    else:
        time.sleep(seconds)
