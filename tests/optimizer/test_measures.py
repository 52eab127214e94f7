import math

import pytest

from simtune_optimizer.measures import ert, fce, utility


def test_utility_averages_median_plus_deviation():
    expected = ((2 + 1) + (5 + 0)) / 2
    assert utility([[1, 3], [5, 5]]) == expected
    assert utility([1, 5, 3, 5], problems=[7, 0, 7, 0]) == expected
    assert utility([1, math.inf, 2]) == math.inf


def test_ert_charges_failures_to_the_successes():
    assert ert([3072] + [50000] * 31, [True] + [False] * 31) == 1553072  # the thesis's F4 in 5-D
    assert ert([10, 20], [False, False]) == math.inf


def test_fce_gives_no_credit_beyond_the_target():
    assert fce([1.0, 3.0]) == 2.0
    assert fce([0.0, 3.0], target=1.0) == 2.0


def test_measures_refuse_missing_runs():
    with pytest.raises(ValueError, match="at least one run"):
        fce([])
    with pytest.raises(ValueError, match="one entry per run"):
        ert([1, 2], [True])
