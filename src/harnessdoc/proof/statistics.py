"""95% intervals in closed form, for success rates and for cost per successful task."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

Z = NormalDist().inv_cdf(0.975)


class Interval(NamedTuple):
    """An estimate and its 95% interval. `_asdict()` gives the form used in JSON."""

    value: float
    low: float
    high: float


def wilson(successes: float, trials: float) -> Interval:
    """Wilson's score interval of a rate. There must be at least one trial."""
    rate = successes / trials
    centre = (successes + Z * Z / 2) / (trials + Z * Z)
    reach = Z * math.sqrt(trials * rate * (1 - rate) + Z * Z / 4) / (trials + Z * Z)
    return Interval(rate, centre - reach if rate > 0 else 0.0, centre + reach if rate < 1 else 1.0)


def newcombe(before: Interval, after: Interval) -> Interval:
    """Newcombe's score interval of `after - before`, from the Wilson intervals of two independent rates."""
    change = after.value - before.value
    return Interval(
        change,
        change - math.hypot(after.value - after.low, before.high - before.value),
        change + math.hypot(after.high - after.value, before.value - before.low),
    )


def cost_per_success(costs: Sequence[float], successes: Sequence[bool]) -> Interval | None:
    """All spend over the successes, by the delta method, from one cost and one outcome per task.

    None if nothing succeeded, or if there is only one task and so no spread to judge by.
    """
    tasks, wins = len(costs), sum(successes)
    if not wins or tasks < 2:
        return None
    ratio = math.fsum(costs) / wins
    squares = math.fsum((cost - ratio * success) ** 2 for cost, success in zip(costs, successes, strict=True))
    reach = Z * math.sqrt(squares * tasks / (tasks - 1)) / wins
    return Interval(ratio, max(ratio - reach, 0.0), ratio + reach)
