"""The genai-prices data as plain JSON values.

Importing that package takes a quarter of a second, so the plain form is kept in the cache folder.
"""

import contextlib
import functools
import importlib.util
import json
import zlib
from datetime import date
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

from harnessdoc.atomic import write_atomically
from harnessdoc.cache_folder import cache_folder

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
    path = cache_folder() / f"prices-{_fingerprint()}.json"
    with contextlib.suppress(OSError):
        checksum, _, content = path.read_bytes().partition(b"\n")
        if checksum == _checksum(content):  # A damaged digit would be a wrong price.
            return cast(Catalog, json.loads(content))
    converted = _convert()
    content = json.dumps(converted, separators=(",", ":")).encode()
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, _checksum(content) + b"\n" + content)
    return converted


def _checksum(content: bytes) -> bytes:
    return b"%08x" % zlib.crc32(content)


def _fingerprint() -> str:
    """Changes with the installed data, and with the form that this module gives it."""
    spec = importlib.util.find_spec("genai_prices")
    assert spec and spec.origin
    sources = Path(spec.origin).with_name("data.py"), Path(__file__)
    return b"".join(_checksum(source.read_bytes()) for source in sources).decode()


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
