"""How often the 95% intervals hold the truth, in seeded simulations with lognormal task costs.

    python benchmarks/coverage.py [--runs N]

Prints a Markdown table. "Equal" windows share one distribution, so every LOWER or HIGHER there is a false verdict.
In "changed" windows, tasks cost 30% less and succeed five points less often.
"""

import argparse
import math
from collections import Counter

import numpy as np
from tqdm import tqdm

from harnessdoc.proof.bootstrap import cost_change
from harnessdoc.proof.statistics import Interval, cost_per_success, newcombe, wilson

SIGMAS = (0.5, 1.0, 1.5)
SIZES = ((30, 30), (200, 200), (2000, 2000), (2000, 30), (30, 2000))
RATE, CHANGED_RATE, CHANGED_COST = 0.8, 0.75, 0.7


def window(random, size: int, sigma: float, mean_cost: float = 1.0, rate: float = RATE) -> list[tuple[float, bool]]:
    costs = random.lognormal(math.log(mean_cost) - sigma**2 / 2, sigma, size)
    return list(zip(costs.tolist(), (random.random(size) < rate).tolist(), strict=True))


def holds(interval: Interval, truth: float) -> bool:
    return interval.low <= truth <= interval.high


def one_run(random, sigma: float, size_before: int, size_after: int) -> dict[str, bool]:
    before = window(random, size_before, sigma)
    equal = window(random, size_after, sigma)
    changed = window(random, size_after, sigma, CHANGED_COST, CHANGED_RATE)
    no_change, change = cost_change(before, equal), cost_change(before, changed)
    rates = [wilson(sum(success for _, success in tasks), len(tasks)) for tasks in (before, changed)]
    return {
        "Equal: LOWER": no_change.high < 0,
        "Equal: HIGHER": no_change.low > 0,
        "Changed: cost change covered": holds(change, CHANGED_COST / CHANGED_RATE - 1 / RATE),
        "Changed: LOWER": change.high < 0,
        "Success change covered": holds(newcombe(*rates), CHANGED_RATE - RATE),
        "After window alone covered (delta method)": holds(cost_per_success(*zip(*equal, strict=True)), 1 / RATE),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=2000, help="simulations per row (default: %(default)s)")
    runs = parser.parse_args().runs
    rows = [(sigma, *sizes) for sigma in SIGMAS for sizes in SIZES]
    for seed, row in enumerate(rows):
        random = np.random.default_rng(seed)
        hits: Counter[str] = Counter()
        for _ in tqdm(range(runs), desc=f"row {seed + 1} of {len(rows)}", leave=False, disable=None):
            hits.update(one_run(random, *row))
        if seed == 0:
            print("| Sigma | Tasks before | Tasks after |", " | ".join(hits), "|")
            print("|---" * (3 + len(hits)) + "|")
        print("|", " | ".join([*map(str, row), *(f"{count / runs:.1%}" for count in hits.values())]), "|", flush=True)


if __name__ == "__main__":
    main()
