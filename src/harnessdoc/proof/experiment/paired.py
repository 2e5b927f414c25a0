"""95% intervals of a change, where the same cases ran on both sides.

The unit is the case: each value is a case's mean over its repeats, so repeats never pass for further cases.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from harnessdoc.proof.bootstrap import BLOCK, RESAMPLES, Floats
from harnessdoc.proof.statistics import Interval, Z


class Side(NamedTuple):
    """Cases along the last axis."""

    costs: Floats
    successes: Floats


def gains_and_losses(before: Side, after: Side) -> tuple[float, float]:
    """The shares of cases that only `after` passes, and that only `before` does, in fractions of their repeats."""
    change = after.successes - before.successes
    return float(change.clip(min=0).mean()), float((-change).clip(min=0).mean())


def success_change(gained: float, lost: float, cases: int) -> Interval:
    """Tango's score interval. A case that changed in only some repeats varies less than it assumes, which is safe."""

    def is_plausible(change: float) -> bool:
        slope = (2 - gained + lost) * change - gained - lost
        likely_lost = (math.sqrt(max(slope**2 + 8 * lost * change * (1 - change), 0)) - slope) / 4
        return cases * (gained - lost - change) ** 2 <= Z * Z * (2 * likely_lost + change * (1 - change))

    value = gained - lost
    return Interval(value, _edge(is_plausible, value, -1), _edge(is_plausible, value, 1))


def _edge(is_inside: Callable[[float], bool], inside: float, outside: float) -> float:
    for _ in range(50):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if is_inside(middle) else (inside, middle)
    return inside


def cost_change(before: Side, after: Side) -> Interval | None:
    """Dollars per success, by a seeded bootstrap-t over cases. None without two cases, and a success on each side.

    A few cases often miss the long tail of costs, and with it the side on which the estimate errs. So both ends lie
    as far out as the farther one, and the end away from zero allows for another case like the weightiest.
    """
    cases = before.costs.size
    if cases < 2 or not (before.successes.any() and after.successes.any()):
        return None
    change, spread, weightiest = map(float, _estimate(before, after))
    random, scores = np.random.default_rng(0), []
    rows = max(BLOCK // cases, 1)
    for start in range(0, RESAMPLES, rows):
        picks = random.integers(cases, size=(min(rows, RESAMPLES - start), cases))
        with np.errstate(divide="ignore", invalid="ignore"):  # A resample may hold no success, or no spend.
            redrawn = (Side(side.costs[picks], side.successes[picks]) for side in (before, after))
            changes, spreads, _ = _estimate(*redrawn)
            scores.append((changes - change) / spreads)
    usable = (drawn := np.concatenate(scores))[np.isfinite(drawn)]
    reach = spread * max([Z, *(np.abs(np.quantile(usable, [0.025, 0.975])).tolist() if usable.size else ())])
    return Interval(change, change - reach - weightiest * (change < 0), change + reach + weightiest * (change > 0))


def _estimate(before: Side, after: Side) -> tuple[Floats, Floats, Floats]:
    """The change in cost per success, its standard error by the delta method, and the most that one case moves it."""
    ratios, influences, unseen = [], [], []
    for costs, successes in (before, after):
        wins = successes.sum(axis=-1, keepdims=True)
        ratios.append(costs.sum(axis=-1, keepdims=True) / wins)
        influences.append((costs - ratios[-1] * successes) / wins)
        # Allow for one failure not yet seen, or steady costs and no failures would claim certainty.
        unseen.append((costs.mean(axis=-1, keepdims=True) / wins) ** 2)
    squares = (influences[1] - influences[0]) ** 2
    variance = squares.sum(axis=-1, keepdims=True) + unseen[0] + unseen[1]
    return (ratios[1] - ratios[0])[..., 0], np.sqrt(variance)[..., 0], np.sqrt(squares.max(axis=-1))
