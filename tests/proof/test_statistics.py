import math

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from harnessdoc.proof.bootstrap import cost_change
from harnessdoc.proof.statistics import Interval, Z, cost_per_success, newcombe, wilson
from harnessdoc.proof.verdicts import judge, tasks_to_settle

counts = st.integers(1, 5000).flatmap(lambda trials: st.tuples(st.integers(0, trials), st.just(trials)))


def window(random, size, sigma=1.0, scale=1.0):
    costs = scale * random.lognormal(0, sigma, size)
    return list(zip(costs.tolist(), (random.random(size) < 0.8).tolist(), strict=True))


@given(counts)
def test_wilson_agrees_with_statsmodels(count):
    assert wilson(*count)[1:] == pytest.approx(proportion_confint(*count, method="wilson"), abs=1e-12)


@given(counts, counts)
def test_newcombe_agrees_with_statsmodels(before, after):
    expected = confint_proportions_2indep(*after, *before, method="newcomb", compare="diff")
    assert newcombe(wilson(*before), wilson(*after))[1:] == pytest.approx(expected, abs=1e-12)


def test_delta_method_agrees_with_statsmodels():
    costs, successes = zip(*window(np.random.default_rng(1), 400), strict=True)
    means = sm.OLS(np.r_[costs, successes], np.kron(np.eye(2), np.ones((400, 1)))).fit(
        cov_type="cluster", cov_kwds={"groups": np.tile(np.arange(400), 2), "use_correction": False}
    )
    cost, rate = means.params
    gradient = np.array([1 / rate, -cost / rate**2])
    reach = Z * math.sqrt(gradient @ means.cov_params() @ gradient * 400 / 399)
    assert cost_per_success(costs, successes) == pytest.approx((cost / rate, cost / rate - reach, cost / rate + reach))


def test_no_interval_without_a_success_or_a_second_task():
    for tasks in ([(1.0, False), (2.0, False)], [(1.0, True)]):
        assert cost_per_success(*zip(*tasks, strict=True)) is None
        assert cost_change(tasks, [(1.0, True)] * 40) is None


@pytest.mark.parametrize("sizes", [(30, 30), (150, 30)])
def test_equal_heavy_tailed_windows_are_rarely_lower(sizes):
    random = np.random.default_rng(2)
    changes = [cost_change(*(window(random, size, sigma=1.5) for size in sizes)) for _ in range(400)]
    assert sum(change.high < 0 for change in changes) <= 0.035 * len(changes)


@pytest.mark.parametrize("size", [2000, 20_000])
def test_large_windows_get_about_the_delta_interval(size):
    random = np.random.default_rng(3)
    windows = window(random, size, 0.5), window(random, size, 0.5, scale=0.8)
    before, after = (cost_per_success(*zip(*tasks, strict=True)) for tasks in windows)
    change = cost_change(*windows)
    assert change.value == pytest.approx(after.value - before.value)
    assert change.high - change.low == pytest.approx(math.hypot(before.high - before.low, after.high - after.low), 0.1)


def test_the_order_of_tasks_does_not_matter():
    random = np.random.default_rng(4)
    before, after = window(random, 50), window(random, 60)
    assert cost_change(before, after) == cost_change(before[::-1], after[::-1])


def test_rounding_error_is_not_a_saving():
    change = cost_change([(0.1 + 0.2, True)] * 100, [(0.3, True)] * 300)
    assert change.low < 0 < change.high


@pytest.mark.parametrize("cost", [0.5, 0.0])
def test_steady_costs_with_a_rare_failure_give_a_tight_interval(cost):
    change = cost_change([(1.0, True)] * 999 + [(1.0, False)], [(cost, True)] * 1000)
    assert change == pytest.approx([cost - 1] * 3, abs=0.01)


def test_free_windows_do_not_differ():
    assert cost_change([(0.0, True)] * 40, [(0.0, True)] * 40) == (0, 0, 0)


HOLDS, UNSURE, DROPS = Interval(0, -0.009, 0.009), Interval(0, -0.011, 0.011), Interval(-0.05, -0.08, -0.011)
LOWER, UNCLEAR, HIGHER = Interval(-2, -3, -1), Interval(-2, -4, 0), Interval(2, 1, 3)


@pytest.mark.parametrize(
    ("success", "cost", "tasks", "known", "expected"),
    [
        (HOLDS, LOWER, 30, True, ("SHIP", "PASS", "LOWER")),
        (HOLDS, UNCLEAR, 30, True, ("NO CLEAR SAVING", "PASS", "UNCLEAR")),
        (HOLDS, HIGHER, 30, True, ("REJECT", "PASS", "HIGHER")),
        (UNSURE, HIGHER, 30, True, ("REJECT", "INCONCLUSIVE", "HIGHER")),
        (UNSURE, LOWER, 30, True, ("INCONCLUSIVE", "INCONCLUSIVE", "LOWER")),
        (DROPS, LOWER, 30, True, ("REJECT", "FAIL", "LOWER")),
        (DROPS, None, 30, False, ("REJECT", "FAIL", "UNCLEAR")),
        (HOLDS, LOWER, 29, True, ("INCONCLUSIVE", "PASS", "LOWER")),
        (HOLDS, LOWER, 30, False, ("INCONCLUSIVE", "PASS", "UNCLEAR")),
        (HOLDS, HIGHER, 30, False, ("INCONCLUSIVE", "PASS", "UNCLEAR")),
    ],
)
def test_verdicts(success, cost, tasks, known, expected):
    assert judge(success, cost, max_drop=1, tasks=tasks, all_spend_known=known) == expected


def at_rates(before, after):
    return lambda tasks: newcombe(wilson(before * tasks, tasks), wilson(after * tasks, tasks))


def test_the_tasks_needed_settle_it_four_times_in_five():
    tasks = tasks_to_settle(at_rates(0.9, 0.9), max_drop=3)
    draws = np.random.default_rng(5).binomial(tasks, 0.9, (2000, 2))
    passed = [newcombe(wilson(before, tasks), wilson(after, tasks)).low > -0.03 for before, after in draws]
    assert np.mean(passed) == pytest.approx(0.8, abs=0.03)


def test_no_sample_settles_a_drop_at_the_limit():
    assert tasks_to_settle(at_rates(0.9, 0.89), max_drop=1) is None
