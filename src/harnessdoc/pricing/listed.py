"""Models' headline prices."""

from datetime import date
from pathlib import Path
from typing import NamedTuple

from harnessdoc.pricing.catalog import DATA_DATE, catalog
from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Unpriced


class ListPrice(NamedTuple):
    """Dollars per million tokens, at the standard tier and base context."""

    input: float
    output: float  # Zero for a model that writes nothing, such as an embedding model.
    cache_read: float | None
    cache_write: float | None
    batch_input: float | None


class ListedModel(NamedTuple):
    model: str
    price: ListPrice
    long_context_above: int | None  # Input tokens.


def list_price(model: str, root: Path) -> ListPrice | None:
    """As of the price data's own date, so that the clock never changes a finding. None if unpriced."""
    return _list_price(Prices(root), model, DATA_DATE)


def listed_models(prices: Prices, on: date, search: str = "", *, resellers: bool = False) -> list[ListedModel]:
    """The priced models whose names hold `search`, or else the one that it resolves to."""
    names = [
        f"{provider}/{entry['id']}"
        for provider, about in catalog()["providers"].items()
        if about["match"] or search or resellers
        for entry in about["models"]
    ]
    matching = [name for name in [*prices.own_models(), *names] if search.lower() in name.lower()]
    return [
        ListedModel(model, price, _dearer_above(prices, model, on))
        for model in dict.fromkeys(matching or [search])
        if (price := _list_price(prices, model, on))
    ]


def _dearer_above(prices: Prices, model: str, on: date) -> int | None:
    base = prices.rates(model, on)
    thresholds = prices.thresholds(model)
    return next((above for above in thresholds if prices.rates(model, on, input_tokens=above + 1) != base), None)


def _list_price(prices: Prices, model: str, on: date) -> ListPrice | None:
    try:
        rates = prices.rates(model, on)
    except Unpriced:
        return None
    try:
        batch_input = prices.rates(model, on, tier="batch")["input"]
    except Unpriced:
        batch_input = None
    return ListPrice(
        rates["input"], rates.get("output", 0.0), rates.get("cache_read"), rates.get("cache_write"), batch_input
    )
