"""The share of a site's measured spend that curing a finding would save: one method for each kind of cure."""

from collections.abc import Callable
from datetime import date
from typing import NamedTuple

import numpy as np

from harnessdoc.pricing.caching import minimum_cacheable_tokens
from harnessdoc.pricing.families import small_model
from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Parts, Tokens, Unpriced, cost_at
from harnessdoc.proof.spend import Spend
from harnessdoc.results import Finding
from harnessdoc.usage.table import Integers

_SHORTEST_LIFETIME = 300, "five minutes"  # Of any cache that a provider documents.
_LONG_LIFETIMES = {"cache_write_1h": (3_600, "an hour"), "cache_write_12h": (43_200, "twelve hours")}
_USUAL_MINIMUM_PREFIX = 1024


class Traffic(NamedTuple):
    """The logged requests of one site to one model."""

    site: str
    model: str
    spend: Spend
    times: Integers  # Of the dated requests, in order.
    long_lived_writes: Parts
    real_time_share: float  # Of the site's spend that was at the standard tier.
    prices: Prices
    day: date

    def list_cost(self, tokens: Tokens, model: str = "", tier: str = "standard") -> float:
        rates = self.prices.rates(model or self.model, self.day, tier=tier)
        written = self.spend.tokens.cache_write
        parts = [(name, count * tokens.cache_write // written) for name, count in self.long_lived_writes]
        return cost_at(rates, tokens, tuple(part for part in parts if part[1]), self.spend.requests).total

    def cache_lifetime(self) -> tuple[int, str]:
        """The shortest that the site uses, in seconds and in words."""
        if sum(count for _, count in self.long_lived_writes) < self.spend.tokens.cache_write:
            return _SHORTEST_LIFETIME
        return min((_LONG_LIFETIMES[name] for name, _ in self.long_lived_writes), default=_SHORTEST_LIFETIME)

    def share_saved_by(self, list_cost: float) -> float:
        """A ratio of list prices, so that the tier and the day of each request stay as they were measured."""
        before = self.list_cost(self.spend.tokens)
        token_share = 1 - self.spend.cost.fees / self.spend.cost_usd
        return max(1 - list_cost / before, 0.0) * token_share if before else 0.0


class Estimate(NamedTuple):
    share: float | None  # None if the logs cannot support a figure.
    method: str  # How the share was computed, or why there is none.


def estimate(finding: Finding, traffic: Traffic) -> Estimate:
    if not traffic.spend.cost_usd:
        return Estimate(None, f"The requests to {traffic.model or 'an unnamed model'} have no price.")
    try:
        return _METHODS[finding.rule](finding, traffic)
    except Unpriced as error:
        return Estimate(None, f"The cure cannot be priced for {traffic.model}: {error}.")


def why_never_priced(rule: str) -> str | None:
    """None for a rule that has a method."""
    return None if rule in _METHODS else _NOT_IN_LOGS.get(rule, "Usage logs do not show what this costs.")


def _cache_prefix(finding: Finding, traffic: Traffic) -> Estimate:
    tokens, requests = traffic.spend.tokens, traffic.spend.requests
    if not finding.avoidable_tokens or not requests:
        return Estimate(None, "The code does not show how many tokens a cache could serve.")
    if not len(traffic.times):
        return Estimate(None, "The log has no times, so it does not show how often the cache would be warm.")
    prefix = min(finding.avoidable_tokens, tokens.input // requests)
    minimum = minimum_cacheable_tokens(traffic.model) or _USUAL_MINIMUM_PREFIX
    if prefix < minimum and not (tokens.cache_read or tokens.cache_write):
        return Estimate(None, f"About {prefix:,} tokens repeat, and {traffic.model} may need {minimum:,} to cache.")
    # These two are about the very start of the request, so whatever is read from the cache today includes it.
    served = tokens.cache_read if finding.rule in ("HD002", "HD003") else 0
    missed = min(prefix * requests - served, tokens.uncached_input + tokens.cache_write)
    lifetime, lifetime_in_words = traffic.cache_lifetime()
    warm_share = np.count_nonzero(np.diff(traffic.times) < lifetime) / len(traffic.times)
    cold = min(round(prefix * requests * (1 - warm_share)), missed)
    # Reads of a conversation's later turns can hide the misses of its first.
    if missed <= 0 or (served and missed == cold):
        return Estimate(None, "The log already shows cache reads of this size, so it does not show the misses.")
    written = min(missed, tokens.cache_write)
    cured = tokens._replace(
        uncached_input=tokens.uncached_input - (missed - written),
        cache_read=tokens.cache_read + missed - cold,
        cache_write=tokens.cache_write - written + cold,
    )
    share = traffic.share_saved_by(traffic.list_cost(cured))
    return Estimate(
        share,
        f"About {prefix:,} tokens a request are priced as cache reads for the {warm_share:.0%} of requests"
        f" that came within {lifetime_in_words} of the one before, and as cache writes for the rest."
        + ("" if share else " At this traffic the cache would not pay."),
    )


def _drop_cache_writes(finding: Finding, traffic: Traffic) -> Estimate:
    tokens = traffic.spend.tokens
    if tokens.cache_read:
        return Estimate(None, "The log shows cache reads at this site, so some of its writes are used.")
    cured = tokens._replace(uncached_input=tokens.input, cache_write=0)
    return Estimate(traffic.share_saved_by(traffic.list_cost(cured)), "The cache writes are priced as plain input.")


def _use_small_model(finding: Finding, traffic: Traffic) -> Estimate:
    small = small_model(traffic.model)
    if small is None:
        return Estimate(None, f"No smaller model of the same family as {traffic.model} is known.")
    tokens = traffic.spend.tokens
    if tokens.input < (minimum_cacheable_tokens(small) or 0) * traffic.spend.requests:
        tokens = Tokens(uncached_input=tokens.input, output=tokens.output)
    share = traffic.share_saved_by(traffic.list_cost(tokens, model=small))
    return Estimate(share, f"The same tokens are priced on {small} in place of {traffic.model}.")


def _use_batches(finding: Finding, traffic: Traffic) -> Estimate:
    share = traffic.share_saved_by(traffic.list_cost(traffic.spend.tokens, tier="batch"))
    return Estimate(share * traffic.real_time_share, "The real-time requests are priced at the batch rates.")


def _remove_call(finding: Finding, traffic: Traffic) -> Estimate:
    return Estimate(1.0, "The call goes away, and all its spend with it.")


_METHODS: dict[str, Callable[[Finding, Traffic], Estimate]] = {
    **dict.fromkeys(["HD001", "HD002", "HD003", "HD011"], _cache_prefix),
    "HD006": _use_small_model,
    "HD008": _remove_call,
    "HD009": _use_batches,
    "HD013": _remove_call,
    "HD015": _drop_cache_writes,
}
_NOT_IN_LOGS = {
    "HD004": "This is a risk: it costs when an outage comes, and usage logs do not hold failed calls.",
    "HD005": "This is a risk: it costs when a loop runs away, and the saving depends on the limit that you choose.",
    "HD007": "Only generated tokens are billed, so a lower cap limits the worst case and not the usual spend.",
    "HD010": "A test saves nothing by itself. It makes the other changes safe.",
    "HD012": "Usage logs do not show how much of each request repeats the round before.",
    "HD014": "Usage logs do not show how much of the input is tool output.",
}
