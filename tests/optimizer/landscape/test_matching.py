"""Filter, scaling and distance, on tables small enough to work out by hand."""

import math

import numpy as np
import pytest

from simtune_optimizer.landscape.matching import compare, halves


def rows(**columns):
    """The problem comes first, then two instances of each function."""
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def test_the_papers_filter_scaling_and_distance():
    table = rows(
        a=[0, 1, 2, 3, 4],
        reversed_a=[1000, 100, 10, 1, 0],
        b=[10, 30, 10, 50, 20],
        same=[1, 1, 1 - 1e-15, 1, 1],
        patchy=[1, 5, math.nan, 2, 3],
    )
    comparison = compare(table, 2, "minmax")
    assert comparison.kept == ["a", "b"]
    assert comparison.dropped == {
        "reversed_a": "correlated with a",
        "same": "constant",
        "patchy": "undefined on this sample",
    }
    expected = np.hypot([[1, 2], [3, 4]], [[2, 0], [4, 1]]) / 4
    assert comparison.distances == pytest.approx(expected)
    assert comparison.spreads == pytest.approx(np.hypot(1, [2, 3]) / 4)
    assert comparison.places.tolist() == [1, 2]


def test_ranks_resist_an_outlier_and_discount_noise():
    table = rows(telling=[3.5, 1, 2, 3, 4, 5, 1e6], noise=[1, 0, 4, 6, 2, 3, 5])
    assert compare(table, 2, "minmax").places.tolist() == [1, 2, 3]
    assert compare(table, 2, "rank").places[1] == 1


def test_halves_vary_as_fresh_samples_of_the_full_size_would():
    y = np.random.default_rng(0).normal(size=400)
    means = [y[half].mean() for half in halves(400, 1000, seed=1)]
    assert np.std(means) == pytest.approx(y.std() / math.sqrt(400), rel=0.07)
