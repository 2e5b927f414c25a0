"""Whether a change made each successful task cheaper without costing quality, from a window of logs on each side."""

from typing import Any, NamedTuple

from harnessdoc.errors import HarnessdocError
from harnessdoc.proof.bootstrap import cost_change
from harnessdoc.proof.caveats import caveats, unknown_spend
from harnessdoc.proof.figures import money, money_change, percent, with_bounds
from harnessdoc.proof.measure import Measurement
from harnessdoc.proof.spend import dollars, figures_json
from harnessdoc.proof.statistics import Interval, newcombe, wilson
from harnessdoc.proof.verdicts import MINIMUM_TASKS, Judgement, judge, tasks_to_settle
from harnessdoc.terminal import counted


class Comparison(NamedTuple):
    before: Measurement
    after: Measurement
    max_drop: float  # Percentage points.
    judgement: Judgement
    success_change: Interval
    cost_change: Interval | None  # Dollars per successful task.
    cost_change_at_same_prices: Interval | None  # Only where prices changed during or between the windows.
    tasks_needed: int | None
    blockers: list[str]  # Each rules out SHIP, whatever the intervals say.
    notes: list[str]


def compare(before: Measurement, after: Measurement, max_drop: float) -> Comparison:
    """Raises HarnessdocError if a window has no outcomes, or has the other's too."""
    quality_doubts = _shared_outcomes(before, after)
    rate_before, rate_after = _success_rate("before", before), _success_rate("after", after)
    success = newcombe(rate_before, rate_after)
    cost = cost_change(before.tasks, after.tasks) if before.cost_per_success and after.cost_per_success else None
    windows = {"before": before, "after": after}
    sizes = {name: len(window.task_costs) for name, window in windows.items()}
    unknown = [gap for name, window in windows.items() for gap in unknown_spend(window, f"the {name} window")]
    unknown += _moved_spend(before, after, cost)

    def judged(change: Interval | None) -> Judgement:
        return judge(success, change, max_drop=max_drop, tasks=min(sizes.values()), all_spend_known=not unknown)

    def success_change_at(tasks: int) -> Interval:
        return newcombe(wilson(rate_before.value * tasks, tasks), wilson(rate_after.value * tasks, tasks))

    judgement = judged(cost)
    too_small = [
        f"The {name} window has {counted(size, 'task')} with an outcome, and a verdict needs {MINIMUM_TASKS}."
        for name, size in sizes.items()
        if size < MINIMUM_TASKS
    ]
    if judgement.quality == "PASS":
        quality_doubts += _lost_outcomes(before, after, success, max_drop)
    if quality_doubts and judgement.verdict != "REJECT":
        judgement = judgement._replace(verdict="INCONCLUSIVE")
    needs_tasks = judgement.verdict == "INCONCLUSIVE" and (too_small or judgement.quality == "INCONCLUSIVE")
    notes = [note for name, window in windows.items() for note in caveats(window, f"the {name} window")]
    same_prices = _at_same_prices(before, after) if cost else None
    if cost and same_prices:
        explains = judgement.cost not in ("UNCLEAR", judged(same_prices).cost)
        notes.insert(0, _price_note(cost, same_prices, explains))
    tasks_needed = tasks_to_settle(success_change_at, max_drop) if needs_tasks else None
    blockers = unknown + too_small + quality_doubts
    return Comparison(before, after, max_drop, judgement, success, cost, same_prices, tasks_needed, blockers, notes)


def as_json(comparison: Comparison) -> dict[str, Any]:
    return {
        "version": 1,
        **comparison.judgement._asdict(),
        "success_change": figures_json(comparison.success_change),
        "cost_change": figures_json(comparison.cost_change),
        "cost_change_at_same_prices": figures_json(comparison.cost_change_at_same_prices),
        "max_drop_points": comparison.max_drop,
        "tasks_needed": comparison.tasks_needed,
        "blockers": comparison.blockers,
        "notes": comparison.notes,
        "before": _window(comparison.before),
        "after": _window(comparison.after),
    }


def _success_rate(name: str, window: Measurement) -> Interval:
    if window.success_rate is None:
        raise HarnessdocError(
            f"no task in the {name} window has a known outcome; give each request a task id, "
            'and log {"type": "outcome", "task_id": ..., "success": ...} lines or pass --outcomes'
        )
    return window.success_rate


def _shared_outcomes(before: Measurement, after: Measurement) -> list[str]:
    """Outcomes that count in both windows pull the success rates together, whatever happened.

    A few tasks may run across the boundary, so only a majority shows the mistake.
    """
    ran_before, ran_after = before.task_names(with_requests=True), after.task_names(with_requests=True)
    if _mostly_in(ran_before, ran_after) or _mostly_in(ran_after, ran_before):
        if not before.outcomes.files & after.outcomes.files:
            return []
        return [
            "The windows have the same task ids and one file of outcomes, which cannot show a change in quality."
            " Give each its own, as with --before-outcomes and --after-outcomes."
        ]
    for name, ran, other in (("after", ran_before, after), ("before", ran_after, before)):
        if _mostly_in(ran, other.task_names(with_requests=False)):  # They count as free, so the cost is wrong too.
            raise HarnessdocError(
                f"the {name} window also holds the outcomes of the other's tasks;"
                " split that log, or pass a CSV as --outcomes"
            )
    return []


def _mostly_in(tasks: set[str], others: set[str]) -> bool:
    return len(tasks & others) > len(tasks) / 2


def _lost_outcomes(before: Measurement, after: Measurement, success: Interval, max_drop: float) -> list[str]:
    """Tasks that fail before their outcome is logged would leave the success rate as it was."""
    was, now = (
        wilson(window.tasks_without_outcome, window.tasks_without_outcome + len(window.task_costs))
        for window in (before, after)
    )
    growth = newcombe(was, now).low
    # Where most tasks never had an outcome, outcomes are a sample, and its size says nothing of failures.
    if was.value > 0.5 or growth <= 0 or success.low - growth > -max_drop / 100:
        return []
    return [
        f"Tasks with no outcome went from {percent(was.value)} to {percent(now.value)}."
        " If the additional ones failed, the success rate may have dropped by more than is allowed."
    ]


def _moved_spend(before: Measurement, after: Measurement, cost: Interval | None) -> list[str]:
    """Requests that lose their task id, or tasks that crash before their outcome, would pass for a saving."""
    if cost is None or cost.high >= 0:
        return []
    was, now = (window.cost_without_outcome / sum(window.task_successes) for window in (before, after))
    if now - was < -cost.high:
        return []
    return [
        f"Spend with no outcome went from {money(before.cost_without_outcome)} to {money(after.cost_without_outcome)},"
        " which is enough to cancel the saving."
    ]


def _at_same_prices(before: Measurement, after: Measurement) -> Interval | None:
    if after.window is None:
        return None
    repriced = before.repriced(after.window.last.date()), after.repriced(after.window.last.date())
    old, new = ([dollars(sum(window.task_costs)) for window in pair] for pair in ((before, after), repriced))
    if old == new or any(window.unpriced for window in repriced):
        return None
    return cost_change(repriced[0].tasks, repriced[1].tasks)


def _price_note(cost: Interval, same_prices: Interval, explains: bool) -> str:
    opening = "A price change explains the difference" if explains else "A price change affects the difference"
    return (
        f"{opening}: at the prices of the after window's last day, the change is"
        f" {with_bounds(same_prices, money_change)} instead of {money_change(cost.value)}."
    )


def _window(window: Measurement) -> dict[str, Any]:
    return {
        "tasks": len(window.task_costs),
        "requests": window.total.requests,
        "cost_usd": dollars(window.total.cost_usd),
        "cost_without_outcome_usd": dollars(window.cost_without_outcome),
        "unpriced_requests": window.total.unpriced_requests,
        "skipped_lines": window.skipped_lines,
        "success_rate": figures_json(window.success_rate),
        "cost_per_success": figures_json(window.cost_per_success),
    }
