"""What a request used, and what that costs at given rates."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

Rates = Mapping[str, float]  # Dollars per million tokens; per thousand for "web_search" and "request".
Parts = tuple[tuple[str, int], ...]  # Counts with a rate of their own, by the rate's name: PART_OF's, or "web_search".

# The kind of token that each part is counted in.
PART_OF = {
    "cache_write_1h": "cache_write",
    "cache_write_12h": "cache_write",
    "input_audio": "uncached_input",
    "input_image": "uncached_input",
    "input_video": "uncached_input",
    "cache_audio_read": "cache_read",
    "cache_image_read": "cache_read",
    "output_audio": "output",
    "output_image": "output",
    "output_video": "output",
}
TTL_RATES = ("cache_write_1h", "cache_write_12h")


class Unpriced(Exception):
    """There is no price for a request. The message says what is missing."""


class Tokens(NamedTuple):
    """Four counts that do not overlap. `output` includes reasoning."""

    uncached_input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0

    @property
    def input(self) -> int:
        return self.uncached_input + self.cache_read + self.cache_write

    @property
    def cache_hit_rate(self) -> float | None:
        return self.cache_read / self.input if self.input else None


class Cost(NamedTuple):
    """Dollars for each kind of token. `fees` are for web searches and per-request charges."""

    uncached_input: float = 0.0
    cache_read: float = 0.0
    cache_write: float = 0.0
    output: float = 0.0
    fees: float = 0.0

    @property
    def total(self) -> float:
        return sum(self)


Amounts = TypeVar("Amounts", Tokens, Cost)


def summed(shape: type[Amounts], amounts: Iterable[Amounts]) -> Amounts:
    return shape(*map(sum, zip(*amounts, strict=True)))


def cost_at(rates: Rates, tokens: Tokens, parts: Parts = (), requests: int = 1) -> Cost:
    """Raises Unpriced if something that was used has no rate."""
    counts = tokens._asdict()
    dollars = dict.fromkeys(Cost._fields, 0.0)
    dollars["fees"] = rates.get("request", 0.0) * requests / 1e3
    for name, count in parts:
        if name not in rates:
            if name in TTL_RATES or name == "web_search":
                raise Unpriced(f"no {name} price")
        elif name == "web_search":
            dollars["fees"] += rates[name] * count / 1e3
        else:
            counts[PART_OF[name]] -= count
            dollars[PART_OF[name]] += rates[name] * count / 1e6
    for kind, count in counts.items():
        if count:
            # A provider that lists no cache rate bills cached tokens as any other input.
            rate = rates.get(kind) if kind == "output" else rates.get(kind, rates["input"])
            if rate is None:
                raise Unpriced("no output price")
            dollars[kind] += rate * count / 1e6
    return Cost(**dollars)
