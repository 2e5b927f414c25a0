"""What the report says, in any format."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import NamedTuple

from harnessdoc.lint.outcome import Outcome
from harnessdoc.lint.output.wording import blind_spot
from harnessdoc.proof.caveats import caveats, unknown_spend
from harnessdoc.proof.figures import money, percent, points, with_bounds
from harnessdoc.proof.goals import Goals
from harnessdoc.proof.measure import Measurement
from harnessdoc.proof.savings import Saving, Savings, price_findings
from harnessdoc.proof.statistics import Interval
from harnessdoc.results import SEVERITIES, Place
from harnessdoc.terminal import counted

_MOST_SITES = 12
_MOST_DAYS = 92


class Bar(NamedTuple):
    label: str
    dollars: float
    text: str


class Unguarded(NamedTuple):
    place: Place
    rules: list[str]


class Content(NamedTuple):
    goals: Goals
    name: str
    aims: list[tuple[str, str]]
    call_sites: int
    savings: Savings
    unguarded: list[Unguarded]
    gaps: list[str]  # What the figures leave out.
    measured: bool = False
    baseline: tuple[tuple[str, str], ...] = ()
    standing: str = ""  # The baseline against the target.
    cost_per_success: Interval | None = None
    by_site: tuple[Bar, ...] = ()
    by_day: tuple[Bar, ...] = ()
    month_basis: str = ""
    prices: str = ""


def content(scan: Outcome, goals: Goals, logs: Measurement | None) -> Content:
    savings = price_findings(scan, logs) if logs else _unpriced(scan)
    gaps = [f"Could not analyse {error.file}: {error.message}" for error in scan.errors]
    gaps += filter(None, [blind_spot(scan)])
    name = goals.app or scan.root.name
    page = Content(goals, name, _aims(goals), len(scan.call_sites), savings, _unguarded(savings), gaps)
    if logs is None:
        return page
    to_month, month_basis = _month(logs, goals)
    savings = savings._replace(to_month=to_month)
    gaps = [*gaps, *unknown_spend(logs, "the logs"), *caveats(logs, "the logs")]
    if unmatched := savings.unmatched_sites:
        gaps.append(f"No one function matches {counted(len(unmatched), 'logged site')}, such as {unmatched[0]}.")
    return page._replace(
        savings=savings,
        gaps=gaps,
        measured=True,
        baseline=tuple(_baseline(logs, goals, savings)),
        standing=_standing(logs, goals),
        cost_per_success=logs.cost_per_success,
        by_site=tuple(_by_site(logs, savings)),
        by_day=tuple(_by_day(logs)),
        month_basis=month_basis,
        prices=logs.prices.describe(),
    )


def _aims(goals: Goals) -> list[tuple[str, str]]:
    if goals == Goals():
        return []
    target, drop = goals.target_cost_per_success, goals.max_success_rate_drop
    aims = [
        ("Success", goals.success),
        ("Target", f"{money(target)} per successful task" if target else None),
        ("Volume", f"{counted(goals.monthly_tasks, 'task')} a month" if goals.monthly_tasks else None),
        ("Allowed drop in success", points(drop)),
        ("Priorities", ", ".join(goals.priorities)),
        *(("Constraint", constraint) for constraint in goals.constraints),
    ]
    return [(label, text) for label, text in aims if text]


def _unpriced(scan: Outcome) -> Savings:
    findings = sorted(scan.findings, key=lambda finding: SEVERITIES.index(finding.severity))
    return Savings([Saving(finding, (), None, None, "") for finding in findings], None, None, [])


def _unguarded(savings: Savings) -> list[Unguarded]:
    """One for each function, in the order of the recommendations."""
    functions: dict[tuple[str, str], Unguarded] = {}
    for finding in (each.finding for each in savings.ranked if each.finding.guard is None):
        entry = functions.setdefault((finding.place.file, finding.place.function), Unguarded(finding.place, []))
        if finding.rule not in entry.rules:
            entry.rules.append(finding.rule)
    return list(functions.values())


def _month(logs: Measurement, goals: Goals) -> tuple[float | None, str]:
    """The factor from the logs to a month, and what it rests on."""
    if logs.window and (factor := logs.per_30_days(1.0)):
        return factor, f"A month is 30 days at the pace of the {logs.window.days:.1f} days logged."
    why = logs.window.too_thin if logs.window else "no request has a time"
    tasks = len(logs.task_costs)
    # Spend outside the counted tasks would be multiplied as if it were theirs.
    if goals.monthly_tasks and tasks and not logs.cost_without_outcome:
        basis = f"A month is the goal's {goals.monthly_tasks:,} tasks at the cost of the {tasks:,} logged, as {why}."
        return goals.monthly_tasks / tasks, basis
    return None, f"Amounts are for the logged window and not for a month, as {why}."


def _baseline(logs: Measurement, goals: Goals, savings: Savings) -> Iterator[tuple[str, str]]:
    floor = "at least " if logs.total.unpriced_requests or logs.skipped_lines else ""
    dates = f", {logs.window.first:%Y-%m-%d} to {logs.window.last:%Y-%m-%d}" if logs.window else ""
    spend = logs.total.cost_usd or not logs.total.unpriced_requests
    requests = counted(logs.total.requests, "request")
    yield "Logged spend", f"{floor + money(logs.total.cost_usd) if spend else 'unpriced'} for {requests}{dates}"
    if savings.to_month and spend:
        yield "Spend a month", floor + savings.shown(logs.total.cost_usd)
    yield "Cache hit rate", f"{percent(logs.total.tokens.cache_hit_rate)} of input tokens"
    if logs.success_rate:
        yield "Success rate", f"{with_bounds(logs.success_rate, percent)} of {counted(len(logs.task_costs), 'task')}"
    cost = logs.cost_per_success
    yield "Cost per successful task", floor + with_bounds(cost, money) if cost else "unknown"
    if (tasks := goals.monthly_tasks) and logs.cost_per_task:
        yield f"Cost of {counted(tasks, 'task')}", floor + money(tasks * logs.cost_per_task.mean)


def _standing(logs: Measurement, goals: Goals) -> str:
    cost, target = logs.cost_per_success, goals.target_cost_per_success
    if cost is None:
        return "Cost per successful task needs tasks with priced requests and an outcome, and at least one success."
    if target is None:
        return "No target is set. Add `target_cost_per_success` to the goals file."
    if cost.low > target:
        return f"The baseline is above the target of {money(target)}: it takes a cut of {1 - target / cost.value:.0%}."
    if logs.total.unpriced_requests or logs.skipped_lines:
        return f"Some spend is unknown, so the logs do not show whether the target of {money(target)} is met."
    if cost.high <= target:
        return f"The baseline meets the target of {money(target)}."
    return f"The target of {money(target)} lies within the baseline's interval, so it may or may not be met."


def _by_site(logs: Measurement, savings: Savings) -> Iterator[Bar]:
    sites = [(site or "(no site)", spend.cost_usd) for site, spend in logs.by_site.items() if spend.cost_usd]
    if len(sites) > _MOST_SITES:
        rest = sites[_MOST_SITES - 1 :]
        sites[_MOST_SITES - 1 :] = [(f"({len(rest):,} other sites)", sum(cost for _, cost in rest))]
    return (Bar(site, cost, savings.shown(cost)) for site, cost in sites)


def _by_day(logs: Measurement) -> Iterator[Bar]:
    """The latest days, the idle ones included."""
    if logs.window and logs.total.cost_usd:
        first, last = logs.window.first.date(), logs.window.last.date()
        for back in reversed(range(min((last - first).days + 1, _MOST_DAYS))):
            day = date.isoformat(last - timedelta(back))
            cost = logs.by_day[day].cost_usd if day in logs.by_day else 0.0
            yield Bar(day, cost, money(cost))
