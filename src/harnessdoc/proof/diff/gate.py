"""Whether input cost rose by more than a limit."""

from typing import Literal, NamedTuple

from harnessdoc.proof.diff.changes import Change, Difference


class Gate(NamedTuple):
    limit: float  # Percent.
    monthly_percent: float | None  # The rise of the logs' input spend, from the changes that they can price.
    over: list[Change]  # Of the other changes.
    unpriced: list[Change]  # They moved from a model with a price to one without.
    unjudged: list[Change]  # They are new, or the code does not show enough to compare them.
    is_incomplete: bool

    @property
    def month_is_over(self) -> bool:
        return _is_over(self.monthly_percent, self.limit)

    @property
    def verdict(self) -> Literal["passed", "failed", "unknown"]:
        if self.over or self.month_is_over:
            return "failed"
        return "unknown" if self.unpriced or self.is_incomplete else "passed"


def gate(difference: Difference, limit: float) -> Gate:
    remaining = [change for change in difference.changes if change.after]
    alone = [change for change in remaining if change.usd_per_month is None]
    # A removed call earns no credit, since its work may have gone to an added one, whose traffic is unknown.
    logged = [change.usd_per_month for change in remaining if change.usd_per_month is not None]
    spend = difference.logged_usd_per_month
    unpriced = list(filter(_lost_its_price, alone))
    return Gate(
        limit,
        monthly_percent=sum(logged) / spend * 100 if logged and spend else None,
        over=[change for change in alone if _is_over(change.percent, limit)],
        unpriced=unpriced,
        unjudged=[change for change in alone if change.percent is None and change not in unpriced],
        is_incomplete=bool(difference.errors),
    )


def _lost_its_price(change: Change) -> bool:
    before, after = change.before, change.after
    return bool(before and before.input_price and after and after.model and after.input_price is None)


def _is_over(percent: float | None, limit: float) -> bool:
    return percent is not None and round(percent, 6) > limit
