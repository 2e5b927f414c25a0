"""What the commands that print dollars have in common."""

import argparse
import json
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, date, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harnessdoc.lint.root import find_root
from harnessdoc.pricing.prices import Prices
from harnessdoc.proof.figures import money, percent
from harnessdoc.proof.spend import Spend, UnpricedModel, dollars
from harnessdoc.terminal import counted, note, printable

if TYPE_CHECKING:  # `cost` and `models` start sooner without the log readers.
    from harnessdoc.usage.records import Skipped

KINDS = {
    "uncached_input": "uncached input",
    "cache_read": "cache read",
    "cache_write": "cache write",
    "output": "output",
}
_WIDEST_NAME = 70
_MOST_NOTED = 10
_MOST_ROWS = 31


def project_root() -> Path:
    return find_root(Path.cwd())


def today() -> date:
    return datetime.now(UTC).date()


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a day such as 2027-01-31") from None


def count(text: str) -> int:
    try:
        number = int(text)
    except ValueError:
        number = -1
    if not 0 <= number < 10**15:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return number


def spent(spend: Spend) -> str:
    """A cost that never passes unpriced requests off as free."""
    if not spend.unpriced_requests:
        return money(spend.cost_usd)
    return f"{money(spend.cost_usd)} + unpriced" if spend.cost_usd else "unpriced"


def table(rows: Iterable[Sequence[str]], names: int = 1) -> str:
    """The first `names` columns are aligned left, and the rest right."""
    cells = [[_shortened(printable(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if place < names else cell.rjust(width)
            for place, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in cells
    )


def _shortened(cell: str) -> str:
    return cell if len(cell) <= _WIDEST_NAME else f"{cell[:20]}...{cell[23 - _WIDEST_NAME :]}"


def kinds_table(spend: Spend) -> str:
    priced = spend.cost_usd or not spend.unpriced_requests
    rows = [
        (name, f"{getattr(spend.tokens, kind):,}", money(getattr(spend.cost, kind)) if priced else "unpriced")
        for kind, name in KINDS.items()
    ]
    fees = [("searches and fees", "", money(spend.cost.fees))] if spend.cost.fees else []
    return table([("Kind", "Tokens", "Cost"), *rows, *fees])


def breakdown_table(heading: str, spends: Mapping[str, Spend], *, latest: bool = False) -> str:
    """The first rows, or the last."""
    whole = sum(spend.cost_usd for spend in spends.values())
    shown = list(spends.items())[-_MOST_ROWS:] if latest else list(spends.items())[:_MOST_ROWS]
    rows = [
        (
            name or "(none)",
            f"{spend.requests:,}",
            spent(spend),
            percent(spend.cost_usd / whole if spend.cost_usd else None),
            percent(spend.tokens.cache_hit_rate),
        )
        for name, spend in shown
    ]
    text = table([(heading, "Requests", "Cost", "Share", "Cache hits"), *rows])
    return text if len(spends) == len(shown) else f"{text}\n({len(spends) - len(shown):,} more with --json)"


def breakdown_json(key: str, spends: Mapping[str, Spend]) -> list[dict[str, Any]]:
    return [{key: name or None, **spend.as_json()} for name, spend in spends.items()]


def totals_json(
    spend: Spend, unpriced: Sequence[UnpricedModel], skipped_lines: int, skipped: Sequence["Skipped"]
) -> dict[str, Any]:
    """The keys that `measure` and `sessions` share."""
    return {
        "version": 1,
        "requests": spend.requests,
        "cost_usd": dollars(spend.cost_usd),
        "tokens": spend.tokens._asdict(),
        "unpriced": {
            "requests": spend.unpriced_requests,
            "models": sorted({each.model for each in unpriced if each.model}),
            "reasons": [{**each._asdict(), "model": each.model or None} for each in unpriced],
        },
        "skipped_lines": skipped_lines,
        "skipped": [place._asdict() for place in skipped],
        "cost_by_kind": spend.as_json()["cost_by_kind"],
        "cache_hit_rate": spend.tokens.cache_hit_rate,
    }


def gap_lines(unpriced: Sequence[UnpricedModel], skipped_lines: int) -> list[str]:
    """What the dollars leave out. It is part of the result."""
    lines = [
        f"Unpriced: {counted(requests, 'request')}{f' to {_shortened(printable(model))}' if model else ''} "
        f"({_shortened(printable(reason))})"
        for model, reason, requests in unpriced[:_MOST_NOTED]
    ]
    if len(unpriced) > _MOST_NOTED:
        lines.append(f"Unpriced: {len(unpriced) - _MOST_NOTED:,} more with --json")
    if any(each.model for each in unpriced):
        lines.append("Add missing prices to harnessdoc.pricing.json.")
    if any(not each.model for each in unpriced):
        lines.append('Where a response names no model, log a "model" key beside it.')
    return [*lines, f"Skipped: {counted(skipped_lines, 'unreadable line')}"] if skipped_lines else lines


def note_skipped(skipped_lines: int, skipped: Sequence["Skipped"]) -> None:
    for place in skipped[:_MOST_NOTED]:
        note(f"skipped {place}")
    if skipped_lines > _MOST_NOTED:
        note(f"skipped {counted(skipped_lines - _MOST_NOTED, 'more line')}")


def print_result(result: dict[str, Any] | Iterable[str], prices: Prices) -> None:
    """A JSON document or sections of text, with where the prices come from."""
    if isinstance(result, dict):
        print(json.dumps({**result, "prices": prices.provenance()}, indent=2))
    else:
        print("\n\n".join(filter(None, [*result, f"Prices: {prices.describe()}"])))
    note_age(prices)


def note_age(prices: Prices) -> None:
    if old := prices.age_note(today()):
        note(f"note: {old}")
