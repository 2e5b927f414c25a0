"""How often an experiment's 95% intervals hold the truth, in seeded simulations.

    python benchmarks/paired_coverage.py [--runs N]

Cases differ in difficulty and in size (lognormal), and both sides share them. In the "changed" variant, runs cost 30%
less, and it always fails some cases, which lowers its success rate by exactly the allowed five points. So every PASS
there is false, as is every LOWER or HIGHER of the "equal" variant.
"""

import argparse
from collections import Counter

import numpy as np
from tqdm import tqdm

from harnessdoc.proof.experiment.paired import Side, cost_change, gains_and_losses, success_change

DROP, CHANGED_COST, NOISE = 0.05, 0.7, 0.4
ROWS = [
    (rate, sigma, cases, repeats)
    for rate in (0.8, 1.0)
    for sigma in (0.5, 1.5)
    for cases, repeats in ((30, 1), (30, 5), (100, 1), (100, 5), (400, 1))
]


def lognormal(random, sigma: float, size):
    """With a mean of one."""
    return random.lognormal(-(sigma**2) / 2, sigma, size)


def one_run(random, rate: float, sigma: float, cases: int, repeats: int) -> dict[str, bool]:
    sizes = lognormal(random, sigma, cases)
    chances = random.beta(rate, 1 - rate, cases) if rate < 1 else np.ones(cases)

    def side(cost: float, chances) -> Side:
        costs = cost * sizes * lognormal(random, NOISE, (repeats, cases)).mean(axis=0)
        return Side(costs, random.binomial(repeats, chances) / repeats)

    baseline, equal = side(1, chances), side(1, chances)
    changed = side(CHANGED_COST, chances * (random.random(cases) > DROP / rate))
    success = success_change(*gains_and_losses(baseline, changed), cases)
    no_change, cost = cost_change(baseline, equal), cost_change(baseline, changed)
    return {
        "Success change covered": success.low <= -DROP <= success.high,
        "False PASS": success.low > -DROP,
        "Cost change covered": cost.low <= CHANGED_COST / (rate - DROP) - 1 / rate <= cost.high,
        "Changed: LOWER": cost.high < 0,
        "Equal: LOWER or HIGHER": not no_change.low <= 0 <= no_change.high,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=1000, help="simulations per row (default: %(default)s)")
    runs = parser.parse_args().runs
    for seed, row in enumerate(ROWS):
        random = np.random.default_rng(seed)
        hits: Counter[str] = Counter()
        for _ in tqdm(range(runs), desc=f"row {seed + 1} of {len(ROWS)}", leave=False, disable=None):
            hits.update(one_run(random, *row))
        if seed == 0:
            print("| Success rate | Sigma | Cases | Repeats |", " | ".join(hits), "|")
            print("|---" * (4 + len(hits)) + "|")
        print("|", " | ".join([*map(str, row), *(f"{count / runs:.1%}" for count in hits.values())]), "|", flush=True)


if __name__ == "__main__":
    main()
