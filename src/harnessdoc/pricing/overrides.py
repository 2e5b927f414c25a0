"""harnessdoc.pricing.json: a project's own prices, and how they merge over the catalog's."""

import json
from datetime import date
from pathlib import Path
from typing import Any, NoReturn

from harnessdoc.errors import HarnessdocError
from harnessdoc.pricing.catalog import Sheet

FILE_NAME = "harnessdoc.pricing.json"
Override = dict[str, Any]  # A model's object in the file, or one of its dated rows.

_NOT_RATES = {"from", "dated", "long_context", "above", "tiers", "same_as", "note"}


def read_overrides(root: Path) -> dict[str, Any]:
    """The checked file, with its model ids in lower case; no models if the project has none."""
    path = root / FILE_NAME
    if not path.is_file():
        return {"models": {}}
    from harnessdoc.validation import validate  # Slow to import, and most projects have no such file.

    try:
        data: dict[str, Any] = json.loads(path.read_bytes(), object_pairs_hook=_unique, parse_constant=_refuse)
        validate(data, "pricing", FILE_NAME)
        models = data["models"] = _unique([(name.strip().lower(), model) for name, model in data["models"].items()])
        days = [row["from"] for model in models.values() for row in model.get("dated", ())]
        for day in [*days, *(data[key] for key in ("date", "check_by") if key in data)]:
            try:
                date.fromisoformat(day)
            except ValueError:
                raise ValueError(f"{day} is not a day of the calendar") from None
    except (ValueError, RecursionError) as error:
        raise HarnessdocError(f"{FILE_NAME}: {error}") from None
    return data


def rows_in_force(model: Override, day: str) -> list[Override]:
    """The model's undated rates, then its dated rows up to `day`, oldest first."""
    return [model, *sorted((row for row in model.get("dated", ()) if row["from"] <= day), key=lambda row: row["from"])]


def merged(sheet: Sheet, row: Override) -> Sheet:
    """`sheet`, with the rates that `row` names replaced."""
    result = dict(sheet)
    for name in row.keys() - _NOT_RATES:
        result[name] = {**result.get(name, {}), "0": float(row[name])}
    long_context = row.get("long_context", {})
    for name in long_context.keys() - _NOT_RATES:
        base = {"0": result[name]["0"]} if "0" in result.get(name, {}) else {}
        result[name] = {**base, str(int(long_context["above"])): float(long_context[name])}
    return result


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if result.setdefault(key, value) != value:
            raise ValueError(f"{key!r} is given twice, with different values")
    return result


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a price")
