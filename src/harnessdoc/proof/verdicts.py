"""From the intervals of a change to a decision. It does not matter here whether they are paired or independent."""

import math
from bisect import bisect_left
from collections.abc import Callable
from statistics import NormalDist
from typing import Literal, NamedTuple

from harnessdoc.proof.statistics import Interval, Z

Quality = Literal["PASS", "FAIL", "INCONCLUSIVE"]
CostVerdict = Literal["LOWER", "HIGHER", "UNCLEAR"]
Verdict = Literal["SHIP", "REJECT", "NO CLEAR SAVING", "INCONCLUSIVE"]

MINIMUM_TASKS = 30
MOST_TASKS = 100_000_000
# A sample that only just settles the question if the rates repeat exactly would fail to half of the time.
_FOR_80_PERCENT_POWER = ((Z + NormalDist().inv_cdf(0.8)) / Z) ** 2


class Judgement(NamedTuple):
    verdict: Verdict
    quality: Quality
    cost: CostVerdict


def judge(
    success_change: Interval, cost_change: Interval | None, *, max_drop: float, tasks: int, all_spend_known: bool
) -> Judgement:
    """`max_drop` is in percentage points, and `tasks` is the size of the smaller side."""
    quality = _quality(success_change, max_drop)
    cost = _cost(cost_change) if cost_change and all_spend_known else "UNCLEAR"
    if quality == "FAIL" or cost == "HIGHER":
        return Judgement("REJECT", quality, cost)
    if quality == "INCONCLUSIVE" or tasks < MINIMUM_TASKS or not all_spend_known:
        return Judgement("INCONCLUSIVE", quality, cost)
    return Judgement("SHIP" if cost == "LOWER" else "NO CLEAR SAVING", quality, cost)


def tasks_to_settle(success_change_at: Callable[[int], Interval], max_drop: float) -> int | None:
    """Tasks a side for an 80% chance of PASS or FAIL, given the interval that the observed rates have at each size.

    None if the observed drop is so near the limit that no real sample would do.
    """

    def settled(tasks: int) -> bool:
        return _quality(success_change_at(tasks), max_drop) != "INCONCLUSIVE"

    tasks = bisect_left(range(MOST_TASKS), True, lo=1, key=settled)
    return max(math.ceil(tasks * _FOR_80_PERCENT_POWER), MINIMUM_TASKS) if tasks < MOST_TASKS else None


def _quality(change: Interval, max_drop: float) -> Quality:
    if change.low > -max_drop / 100:
        return "PASS"
    return "FAIL" if change.high < -max_drop / 100 else "INCONCLUSIVE"


def _cost(change: Interval) -> CostVerdict:
    if change.high < 0:
        return "LOWER"
    return "HIGHER" if change.low > 0 else "UNCLEAR"
