"""A model's headline prices, for the linter."""

from pathlib import Path
from typing import NamedTuple

from harnessdoc.pricing.catalog import DATA_DATE
from harnessdoc.pricing.prices import Prices
from harnessdoc.pricing.tokens import Unpriced


class ListPrice(NamedTuple):
    """Dollars per million tokens, at the standard tier and base context."""

    input: float
    output: float  # Zero for a model that writes nothing, such as an embedding model.
    cache_read: float | None
    cache_write: float | None
    batch_input: float | None


def list_price(model: str, root: Path) -> ListPrice | None:
    """As of the price data's own date, so that the clock never changes a finding. None if unpriced."""
    prices = Prices(root)
    try:
        rates = prices.rates(model, DATA_DATE)
    except Unpriced:
        return None
    try:
        batch_input = prices.rates(model, DATA_DATE, tier="batch")["input"]
    except Unpriced:
        batch_input = None
    return ListPrice(
        rates["input"], rates.get("output", 0.0), rates.get("cache_read"), rates.get("cache_write"), batch_input
    )
