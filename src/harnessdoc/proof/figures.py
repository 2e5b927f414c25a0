"""Amounts and rates as people read them."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # `cost` and `models` start sooner without it.
    from harnessdoc.proof.statistics import Interval


def money(amount: float) -> str:
    """Cents, or three digits of a smaller amount."""
    places = min(2 - math.floor(math.log10(amount)), 10) if 0 < amount < 1 else 2
    return f"${amount:,.{places}f}"


def money_change(amount: float) -> str:
    return ("-" if amount < 0 else "+") + money(abs(amount))


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def points(amount: float) -> str:
    return f"{amount:g} percentage {'point' if amount == 1 else 'points'}"


def bounds(interval: "Interval", shown: Callable[[float], str]) -> str:
    return f"{shown(interval.low)} to {shown(interval.high)}"


def with_bounds(interval: "Interval", shown: Callable[[float], str]) -> str:
    return f"{shown(interval.value)} (95% interval {bounds(interval, shown)})"
