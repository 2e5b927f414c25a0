"""The 95% interval of a change in cost per successful task, by a seeded bootstrap-t.

Task costs have a long tail. A small window often misses it, and then looks both cheaper and steadier than it is.
Resampling that window alone cannot bring the tail back, so both windows are also resampled from their pooled shape,
and each end of the interval is the farthest that either resampling or the normal curve puts it.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harnessdoc.proof.statistics import Interval, Z

RESAMPLES = 999
MOST_DRAWN = 5_000  # Tasks per resample. Drawing fewer than a window holds can only overstate its skew.
BLOCK = 15_000  # Tasks drawn at once: few enough to stay in the processor's cache.

Floats = NDArray[np.float64]
Tasks = Sequence[tuple[float, bool]]  # The cost and the outcome of each task.


class _Sample(NamedTuple):
    """Tasks along the last axis."""

    costs: Floats
    successes: Floats

    def estimate(self) -> tuple[Floats, Floats]:
        """Cost per success, and its variance by the delta method."""
        wins = self.successes.sum(axis=-1)
        ratio = self.costs.sum(axis=-1) / wins
        residuals = self.costs - ratio[..., np.newaxis] * self.successes
        # Allow for one failure not yet seen, or steady costs and no failures would claim certainty.
        squares = np.einsum("...i,...i", residuals, residuals) + self.costs.mean(axis=-1) ** 2
        return ratio, squares / wins**2


def cost_change(before: Tasks, after: Tasks) -> Interval | None:
    """`after - before` in dollars, for independent windows. None unless each has two tasks and a success."""
    if not all(len(tasks) > 1 and any(success for _, success in tasks) for tasks in (before, after)):
        return None
    windows = _sample(before), _sample(after)
    ratios, variances = zip(*(map(float, window.estimate()) for window in windows), strict=True)
    shapes = [(costs / (ratio or 1), successes) for (costs, successes), ratio in zip(windows, ratios, strict=True)]
    pool = _Sample(*map(np.concatenate, zip(*shapes, strict=True)))
    random = np.random.default_rng(0)
    lowest, highest = -Z, Z
    for source_before, source_after in (windows, (pool, pool)):
        with np.errstate(divide="ignore", invalid="ignore"):  # A resample may hold no success, or no spend.
            error_before, variance_before = _resample(source_before, len(before), random)
            error_after, variance_after = _resample(source_after, len(after), random)
            scores = (error_after - error_before) / np.sqrt(variance_before + variance_after)
        if (usable := scores[np.isfinite(scores)]).size:
            low, high = np.quantile(usable, [0.025, 0.975]).tolist()
            lowest, highest = min(lowest, low), max(highest, high)
    change, spread = ratios[1] - ratios[0], math.sqrt(sum(variances))
    return Interval(change, change - highest * spread, change - lowest * spread)


def _sample(tasks: Tasks) -> _Sample:
    # Sorted, so that the order of the log does not change the interval.
    costs, successes = np.array(sorted(tasks), dtype=np.float64).T
    return _Sample(costs.copy(), successes.copy())


def _resample(source: _Sample, size: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """For each redrawn window of `size` tasks, the error of its cost per success and its estimated variance."""
    drawn = min(size, MOST_DRAWN)
    rows = BLOCK // drawn
    blocks = []
    for start in range(0, RESAMPLES, rows):
        picks = random.integers(source.costs.size, size=(min(rows, RESAMPLES - start), drawn))
        blocks.append(_Sample(source.costs.take(picks), source.successes.take(picks)).estimate())
    ratios, variances = map(np.concatenate, zip(*blocks, strict=True))
    truth, _ = source.estimate()
    return (ratios - truth) * math.sqrt(drawn / size), variances * drawn / size
