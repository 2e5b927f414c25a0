import numpy as np
import pytest

from harnessdoc.proof.experiment.paired import Side, cost_change, gains_and_losses, success_change
from harnessdoc.proof.statistics import wilson


def test_with_only_losses_the_far_end_is_wilsons():
    assert success_change(0, 0.1, 50).low == pytest.approx(-wilson(5, 50).high)
    assert success_change(0, 0, 50) == pytest.approx((0, -wilson(0, 50).high, wilson(0, 50).high))


def test_pairing_finds_a_saving_that_the_spread_of_cases_hides():
    sizes, passed = np.linspace(1, 20, 60), np.ones(60)
    assert cost_change(Side(sizes, passed), Side(sizes * 0.9, passed)).high < 0


def test_no_success_gives_no_interval():
    assert cost_change(Side(np.ones(9), np.ones(9)), Side(np.ones(9), np.zeros(9))) is None


@pytest.mark.parametrize("repeats", [1, 5])
def test_the_intervals_hold_the_truth_when_cases_differ(repeats):
    random, cases, held = np.random.default_rng(1), 40, []
    for _ in range(300):
        sizes, chances = random.lognormal(-0.32, 0.8, cases), random.beta(0.8, 0.2, cases)
        before = Side(sizes, random.binomial(repeats, chances) / repeats)
        # The variant always fails an eighth of the cases, so its repeats agree with each other.
        after = Side(sizes / 2, random.binomial(repeats, chances * (random.random(cases) > 1 / 8)) / repeats)
        success, cost = success_change(*gains_and_losses(before, after), cases), cost_change(before, after)
        held.append((success.low <= -0.1 <= success.high, cost.low <= 0.5 / 0.7 - 1 / 0.8 <= cost.high))
    assert min(np.mean(held, axis=0)) > 0.93
