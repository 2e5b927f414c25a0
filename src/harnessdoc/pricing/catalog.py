"""The genai-prices data as plain JSON values.

Importing that package takes a quarter of a second, so the plain form is kept in the cache folder.
"""

import functools
import importlib.util
import json
from datetime import date
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from harnessdoc.pricing import kept

# genai-prices does not date its releases. Move both days when its lowest allowed version is raised.
DATA_DATE = date(2027, 1, 2)
CHECK_BY = date(2027, 4, 2)

Clause = list[Any]  # ["equals", "gpt-4o"], or ["or_", [clause, ...]].
Sheet = dict[str, dict[str, float]]  # Rate name -> input size above which it applies ("0" for the base) -> dollars.

_RATE_NAMES = {"web_searches_kcount": "web_search", "requests_kcount": "request"}


class Row(TypedDict):
    rates: Sheet
    start: NotRequired[str]  # The first UTC day.
    hours: NotRequired[list[str]]  # The UTC times of day between which the row applies.


class Entry(TypedDict):
    provider: str
    id: str
    match: Clause
    rows: list[Row]  # The last that applies wins.
    tiers: dict[str, list[Row]]  # For each rate, the first row that applies wins.


class Provider(TypedDict):
    match: Clause | None  # The ids that are this provider's when no prefix names another.
    resells: list[str]
    models: list[Entry]


class Catalog(TypedDict):
    source: str
    providers: dict[str, Provider]


@functools.cache
def catalog() -> Catalog:
    spec = importlib.util.find_spec("genai_prices")
    assert spec and spec.origin
    version = kept.version_of([Path(spec.origin).with_name("data.py"), Path(__file__)])
    name = f"prices-{version.decode()}"  # Environments with different releases may share the folder.
    if stored := kept.load(name, version):
        return cast(Catalog, json.loads(stored))
    converted = _convert()
    kept.store(name, version, json.dumps(converted, separators=(",", ":")).encode())
    return converted


def _convert() -> Catalog:
    import genai_prices
    from genai_prices.data import providers

    return {
        "source": f"genai-prices {genai_prices.__version__}",
        "providers": {
            provider.id: {
                "match": _clause(provider.model_match) if provider.model_match else None,
                "resells": list(provider.fallback_model_providers or ()),
                "models": [_entry(provider.id, model) for model in provider.models],
            }
            for provider in providers
        },
    }


def _entry(provider: str, model: Any) -> Entry:
    if isinstance(model.prices, list):
        rows = [_row(row.prices, row.constraint) for row in model.prices]
    else:
        rows = [_row(model.prices, None)]
    tiers: dict[str, list[Row]] = {}
    for variant in model.price_variants or ():
        (condition, tier), *others = variant.when.items()
        if condition in ("processing", "service_tier", "speed") and tier != "default" and not others:
            tiers.setdefault(tier, []).append(_row(variant.prices, variant.constraint))
    return {"provider": provider, "id": model.id, "match": _clause(model.match), "rows": rows, "tiers": tiers}


def _clause(clause: Any) -> Clause:
    [(kind, value)] = vars(clause).items()
    if isinstance(value, list):
        return [kind, [_clause(part) for part in value]]
    return [kind, value if kind == "regex" else value.lower()]


def _row(prices: Any, constraint: Any) -> Row:
    row: Row = {"rates": {}}
    for key, price in vars(prices).items():
        if price is not None and (key.endswith("_mtok") or key in _RATE_NAMES):
            steps = {str(step.start): float(step.price) for step in getattr(price, "tiers", ())}
            name = _RATE_NAMES.get(key, key.removesuffix("_mtok"))
            row["rates"][name] = {"0": float(getattr(price, "base", price)), **steps}
    if hasattr(constraint, "start_date"):
        row["start"] = constraint.start_date.isoformat()
    elif constraint is not None:
        row["hours"] = [f"{constraint.start_time:%H:%M}", f"{constraint.end_time:%H:%M}"]
    return row
