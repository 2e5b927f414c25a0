"""Cuts a command's JSON to a size that an agent can take in."""

import json
from collections.abc import Iterator
from typing import Any

from harnessdoc.results import Place

MOST_CHARACTERS = 24_000
_MOST_ROWS = 50
_MOST_IN_A_ROW = 5
_NEVER_PAGED = ("messages",)


def page(document: dict[str, Any], offset: int) -> dict[str, Any]:
    """The rows from `offset` on, of every list in the document. Figures that are not in a list are on every page."""
    totals = dict(_lengths(document))
    for rows in range(_MOST_ROWS, 0, -1):
        part = _rows(document, slice(offset, offset + rows))
        if len(json.dumps(part, indent=2)) <= MOST_CHARACTERS:
            break
    is_last = offset + rows >= max(totals.values(), default=0)
    return {**part, "page": {"offset": offset, "next_offset": None if is_last else offset + rows, "totals": totals}}


def shortened(row: Any) -> Any:
    """A row with its own long lists cut, such as a site's callers. `callers_total` then says how many there are."""
    if not isinstance(row, dict):
        return row
    long = [key for key, value in row.items() if isinstance(value, list) and len(value) > _MOST_IN_A_ROW]
    kept = {key: _brief(value[:_MOST_IN_A_ROW] if key in long else value) for key, value in row.items()}
    return kept | {f"{key}_total": len(row[key]) for key in long}


def _brief(value: Any) -> Any:
    """A place that a row refers to takes one line, and not seven."""
    if isinstance(value, list):
        return list(map(_brief, value))
    if isinstance(value, dict) and value.keys() - {"note"} == set(Place._fields):
        return f"{value['file']}:{value['line']} in {value['function']}" + (
            f": {value['note']}" if "note" in value else ""
        )
    return value


def _lengths(table: dict[str, Any], start: str = "") -> Iterator[tuple[str, int]]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _lengths(value, f"{start}{key}.")
        elif isinstance(value, list) and value and key not in _NEVER_PAGED:
            yield start + key, len(value)


def _rows(value: Any, window: slice) -> Any:
    if isinstance(value, dict):
        return {key: each if key in _NEVER_PAGED else _rows(each, window) for key, each in value.items()}
    return list(map(shortened, value[window])) if isinstance(value, list) else value
