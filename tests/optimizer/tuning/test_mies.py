"""The MIES and the GA alone, on problems with known optima (Li et al. 2013)."""

import numpy as np
import pytest

from simtune_optimizer.tuning.evolution import evolve
from simtune_optimizer.tuning.mutation import (
    _geometric_step,
    first_individual,
    mutate_ga,
    mutate_mies,
    reflect,
)
from simtune_optimizer.tuning.variables import Choice, Integer, Real
from tests.optimizer.tuning.stand_ins import drive

MIXED = [
    *(Real(f"r{i}", -10, 10) for i in range(2)),
    *(Integer(f"z{i}", -20, 20, first_step=4) for i in range(2)),
    *(Choice(f"d{i}", (0, 1, 2, 3, 4)) for i in range(2)),
]
START = dict(zip((v.name for v in MIXED), [8.0, 8.0, -15, -15, 0, 0], strict=True))
OPTIMUM = np.array([1.5, -2.25, 7, 20, 4, 2])  # one integer lies on its bound


def sphere(x):
    return np.sum((x - OPTIMUM) ** 2)


def weighted_sphere(x):
    return np.sum(np.tile([1, 9], 3) * (x - OPTIMUM) ** 2)


def coupled(x):
    """The best value of each real depends on an integer and a choice."""
    real, integer, choice = (x - OPTIMUM).reshape(3, 2)
    return np.sum((real + integer / 4 + choice / 4) ** 2 + integer**2 + (choice != 0))


def minimise(objective, variables, start, mutate, trials, seed):
    def select(candidates):
        yield []
        return min(candidates, key=lambda x: objective(np.array(x)))

    rng = np.random.default_rng(seed)
    search = evolve(
        first_individual(variables, start),
        lambda parent: mutate(parent, variables, rng),
        lambda values: tuple(values.values()),
        select,
        trials,
    )
    return drive(search)[0]


@pytest.mark.parametrize("objective", [sphere, weighted_sphere, coupled])
def test_the_mies_finds_a_known_mixed_optimum(objective):
    errors = []
    for seed in range(5):
        tried = np.array(list(minimise(objective, MIXED, START, mutate_mies, 2400, seed)))
        best = min(tried, key=objective)
        assert list(best[2:]) == list(OPTIMUM[2:])
        assert np.abs(tried[:, :2]).max() <= 10 and np.abs(tried[:, 2:4]).max() <= 20
        errors.append(objective(best))
    assert np.median(errors) < 0.1  # from more than 1,000 at the start


@pytest.mark.parametrize("seed", range(3))
def test_the_ga_finds_one_structure_among_thousands_and_tries_none_twice(seed):
    digits = [Choice(str(i), (0, 1) if i < 9 else (0, 1, 2)) for i in range(11)]
    goal = (1, 0, 1, 1, 0, 0, 1, 0, 1, 2, 1)
    start = {digit.name: 0 for digit in digits}
    tried = minimise(lambda x: np.sum(x != goal), digits, start, mutate_ga, 240, seed)
    assert goal in tried
    assert len(tried) == 240


def test_a_real_and_its_step_rest_while_its_module_is_off():
    variables = [Choice("on", (False, True)), Real("x", 0, 1, needs=("on", True))]
    parent, rng = first_individual(variables, {"on": False, "x": 0.5}), np.random.default_rng(0)
    children = [mutate_mies(parent, variables, rng) for _ in range(100)]
    moved = {(c.values["on"], c.values["x"] != 0.5, c.steps["x"] != 0.2) for c in children}
    assert moved == {(False, False, False), (True, True, True)}


def test_step_sizes_have_no_drift():
    variables = [Real("x", 1e-3, 1, log=True)]
    parent, rng = first_individual(variables, {"x": 10**-1.5}), np.random.default_rng(0)
    children = [mutate_mies(parent, variables, rng) for _ in range(2000)]
    assert np.median([c.steps["x"] for c in children]) == pytest.approx(0.2, rel=0.1)
    assert np.mean([np.log10(c.values["x"]) for c in children]) == pytest.approx(-1.5, abs=0.05)


@pytest.mark.parametrize("length", [0.5, 3, 40])
def test_an_integer_step_is_symmetric_and_as_long_as_asked(length):
    rng = np.random.default_rng(0)
    steps = np.array([_geometric_step(length, rng) for _ in range(10_000)])
    assert np.abs(steps).mean() == pytest.approx(length, rel=0.05)
    assert abs(steps.mean()) < 0.05 * length


@pytest.mark.parametrize(("value", "folded"), [(3, 3), (7, 5), (1, 3), (11, 3), (-3, 5), (6, 6)])
def test_reflection_folds_into_the_range(value, folded):
    assert reflect(value, 2, 6) == pytest.approx(folded)
