"""Complementary sampling, the step size's schedules, violations and resolutions."""

import numpy as np
import pytest

from simtune_optimizer.cmaes import CMAES
from tests.optimizer.runs import box, finish, search, sphere


@pytest.mark.parametrize("sampler", ["gaussian", "sobol"])
@pytest.mark.parametrize(("n", "seats", "generations"), [(30, 30, 2), (13, 8, 3), (3, 4, 1)])
def test_generations_in_one_block_are_orthogonal(sampler, n, seats, generations):
    modules = {"mirrored": True, "orthogonal": True, "complementary": True, "sampler": sampler}
    es = search(n, seats=seats, iterations=2 * generations, x0=np.zeros(n), sigma0=1e-3, **modules)
    asked = finish(es, lambda x: np.full(len(x), np.nan))  # the distribution stays as it is
    first, second = np.concatenate(asked)[::2].reshape(2, -1, n) / 1e-2
    for block in (first, second):
        products = block @ block.T
        np.testing.assert_allclose(products, np.diag(np.diag(products)), atol=1e-8)
        assert np.diag(products).min() > 0
    assert np.abs(first @ second.T).max() > 0.1


def test_the_last_generation_is_narrowed_and_an_extension_undoes_it():
    def failing(x):
        return np.full(len(x), np.nan)

    short, long = (search(4, iterations=count, sigma0=0.01, finish=3) for count in (20, 40))
    finish(short, failing)
    assert short.sigma == pytest.approx(0.01 * np.exp(-3))
    long.restore(short.state())
    long.ask()
    assert long.sigma == pytest.approx(0.01)


def test_settling_acts_only_where_values_stall():
    def sigma(objective, settle):
        es = search(10, iterations=40, settle=settle)
        finish(es, lambda x: objective(es.iteration, x))
        return es.sigma

    def falling(iteration, x):
        return np.arange(len(x)) - 100.0 * iteration

    def stalled(iteration, x):
        return np.arange(len(x))

    assert sigma(falling, 0.5) == sigma(falling, 0)
    assert sigma(stalled, 0.5) < 0.01 * sigma(stalled, 0)


def test_infeasible_points_rank_between_the_feasible_and_the_failed():
    es = search(2, seats=6, weights="equal")
    x = es.ask()
    es.tell([-9, np.nan, -8, 1e100, -7, -6], [1e-9, 0, 2e-9, 0, 5, 3e-9])
    np.testing.assert_allclose(es.mean, x[[0, 2, 3]].mean(axis=0))
    assert es.best.value == 1e100


def test_the_best_is_never_infeasible():
    es = CMAES(*box(5), iterations=100, x0=[4] * 5)
    es.tell(sphere(es.ask()), np.ones(30))
    assert es.best.value == np.inf
    while not es.done:
        x = es.ask()
        es.tell(sphere(x), np.maximum(x[:, 0], 0))
    assert es.best.x[0] <= 0
    assert es.best.value == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize("seed", range(5))
def test_a_stepped_coordinate_does_not_stall_on_its_plateau(seed):
    def best(resolution):
        config = search(6, sigma0=1e-3).config
        sizes = {"iterations": 150, "seats": 12, "x0": [-3] * 3 + [1] * 3, "seed": seed}
        es = CMAES(*box(6), config, resolution=resolution, **sizes)
        finish(es, lambda x: sphere(np.hstack([np.rint(x[:, :3]), x[:, 3:]])))
        return es.best.value

    assert best([1, 1, 1, 0, 0, 0]) < 1e-6 < 1 <= best(None)


def test_auto_stays_nearer_to_a_given_start_than_to_a_random_one():
    def spread(**start):
        return CMAES(*box(30), iterations=70, seed=1, **start).ask().std(axis=0).mean()

    low, high = box(30)
    assert spread(x0=np.zeros(30)) == pytest.approx(0.2 * (high[0] - low[0]), rel=0.1)
    assert spread() > 0.25 * (high[0] - low[0])
