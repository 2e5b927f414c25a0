"""Sums of priced requests."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any, NamedTuple, TypeVar

from harnessdoc.pricing.catalog import DATA_DATE
from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Cost, Parts, Rates, Tokens, Unpriced, cost_at, summed

Key = TypeVar("Key", str, tuple[str, str])
UNDATED_DAY = "undated"
DAY = 86_400
HALF_HOUR = 1_800  # Off-peak prices start and end on the half hour.


class Terms(NamedTuple):
    """All that decides a request's rates. Requests on equal terms can be summed before they are priced."""

    model: str
    tier: str
    day: date | None  # In UTC. A request with none is priced as of the price data's date.
    time: str  # "HH:MM", only for a model with off-peak prices.
    context: int  # The least input size that has the same long-context rates.

    @classmethod
    def of(cls, model: str, tier: str, day: int, half_hour: int, context: int) -> "Terms":
        """`day` counts from 1970, and is 0 if unknown. `half_hour` counts from midnight, and is -1 if of no matter."""
        time = f"{half_hour // 2:02}:{half_hour % 2 * 30:02}" if half_hour >= 0 else ""
        return cls(model, tier, date(1970, 1, 1) + timedelta(day) if day else None, time, context)

    def rates(self, prices: Prices) -> Rates:
        day = self.day or DATA_DATE
        return prices.rates(self.model, day, tier=self.tier, input_tokens=self.context, time=self.time)

    @property
    def day_name(self) -> str:
        return self.day.isoformat() if self.day else UNDATED_DAY


class Spend(NamedTuple):
    requests: int = 0  # Unpriced ones included, as in `tokens`.
    tokens: Tokens = Tokens()
    cost: Cost = Cost()  # Of the priced requests only.
    unpriced_requests: int = 0

    @property
    def cost_usd(self) -> float:
        return self.cost.total

    def as_json(self) -> dict[str, Any]:
        return {
            "requests": self.requests,
            "cost_usd": dollars(self.cost_usd),
            "tokens": self.tokens._asdict(),
            "cost_by_kind": {kind: dollars(cost) for kind, cost in self.cost._asdict().items()},
            "cache_hit_rate": self.tokens.cache_hit_rate,
            "unpriced_requests": self.unpriced_requests,
        }


class Charge(NamedTuple):
    """Requests on equal terms, priced."""

    terms: Terms
    spend: Spend
    unpriced_reason: str | None


class UnpricedModel(NamedTuple):
    model: str  # "" if the log names none.
    reason: str
    requests: int


def charge(terms: Terms, requests: int, tokens: Tokens, parts: Parts, prices: Prices) -> Charge:
    if not any(tokens) and not parts:  # Nothing was used, so no price is needed.
        return Charge(terms, Spend(requests), None)
    try:
        return Charge(terms, Spend(requests, tokens, cost_at(terms.rates(prices), tokens, parts, requests)), None)
    except Unpriced as error:
        return Charge(terms, Spend(requests, tokens, unpriced_requests=max(requests, 1)), str(error))


def total(spends: Iterable[Spend]) -> Spend:
    requests, tokens, costs, unpriced = zip(Spend(), *spends, strict=True)
    return Spend(sum(requests), summed(Tokens, tokens), summed(Cost, costs), sum(unpriced))


def grouped(spends: Iterable[tuple[Key, Spend]]) -> dict[Key, Spend]:
    """The total under each key, the costliest first."""
    groups: dict[Key, list[Spend]] = {}
    for key, spend in spends:
        groups.setdefault(key, []).append(spend)
    totals = [(key, total(group)) for key, group in groups.items()]
    return dict(sorted(totals, key=lambda pair: (-dollars(pair[1].cost_usd), pair[0])))


def unpriced_models(charges: Iterable[Charge]) -> list[UnpricedModel]:
    groups = grouped(((each.terms.model, each.unpriced_reason), each.spend) for each in charges if each.unpriced_reason)
    return [UnpricedModel(model, reason, spend.unpriced_requests) for (model, reason), spend in groups.items()]


def context_floors(models: Iterable[str], prices: Prices) -> list[int]:
    """Every Terms.context, rising. Splitting one model's requests at another's threshold does no harm."""
    return [0, *sorted({above + 1 for model in models for above in prices.thresholds(model)})]


def dollars(amount: float) -> float:
    """Without the noise that the order of a sum leaves in its last digits."""
    return float(f"{amount:.12g}")


def figures_json(figures: "NamedTuple | None") -> dict[str, float] | None:
    return None if figures is None else {name: dollars(value) for name, value in figures._asdict().items()}
