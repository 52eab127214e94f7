import numpy as np
import pytest
from scipy import stats

from simtune_optimizer.comparison import estimate
from simtune_optimizer.influence import influence

SAME = "no measurable difference"


@pytest.mark.parametrize("comparisons", [1, 4])
def test_it_is_the_paired_t_test(comparisons):
    a, b = np.random.default_rng(0).normal([[2.0], [0.0]], size=(2, 8))
    oracle = stats.ttest_rel(a, b)
    found = estimate(a - b, comparisons)
    assert (found.low, found.high) == pytest.approx(
        oracle.confidence_interval(1 - 0.05 / comparisons)
    )
    assert found.p_value == pytest.approx(comparisons * oracle.pvalue)


def test_equal_optimisers_are_told_apart_in_one_case_of_twenty():
    differences = np.random.default_rng(1).normal(size=(2000, 5))
    assert 70 < sum(estimate(row).verdict != SAME for row in differences) < 130


@pytest.mark.parametrize(
    ("gains", "verdict"), [([2, 2.1], "better"), ([-1, -1], "worse"), ([0, 0], SAME), ([5], SAME)]
)
def test_verdicts(gains, verdict):
    assert estimate(gains).verdict == verdict


def test_influence_finds_slopes_and_bowls_and_ignores_drift():
    generations = np.repeat(np.arange(40), 30)
    x = np.random.default_rng(2).normal(size=(1200, 4))
    values = x[:, 0] + np.sqrt(0.5) * x[:, 1] ** 2 - 100 * generations  # equal variances
    x[:, 2] += generations  # moves with the objective, but has no effect
    x[:, 3] = 0.7
    found = influence(x, values, generations)
    assert found.shares[:2].min() > 0.25 and found.shares[2:].max() < 0.01
    assert found.explained > 0.7
    assert influence(x[:10], values[:10], generations[:10]) is None
