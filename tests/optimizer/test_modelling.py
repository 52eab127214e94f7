"""The Gaussian processes against closed forms, and the search against known optima."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from simtune_optimizer.modelling import history
from simtune_optimizer.modelling.gaussian_process import GaussianProcess
from simtune_optimizer.modelling.history import History
from simtune_optimizer.modelling.kernel import Kernel
from simtune_optimizer.modelling.search import ModelSearch
from simtune_optimizer.modelling.sources import FIRST_SHARES, Earnings, Source
from simtune_optimizer.modelling.warping import objective_warps, unwarped


def sample(n, count=60, seed=0):
    return np.random.default_rng(seed).random((count, n))


def fitted(points, values, is_noisy=False, warps=unwarped):
    kernel = Kernel(points, np.eye(points.shape[1]), is_noisy)
    return GaussianProcess(kernel, warps(values.reshape(len(points), -1)), None)


def wave(x):
    return np.sin(4 * x[:, 0]) + x[:, 1] ** 2


@pytest.mark.parametrize("n", [1, 3, 20])
def test_the_likelihoods_gradient_matches_differences(n):
    rng, points = np.random.default_rng(n), sample(n, 25)
    kernel, targets = Kernel(points, np.eye(n), False), rng.normal(size=(25, 2))
    unknowns = kernel.unknowns(None)
    unknowns[n + 4] = -3  # enough noise for differences to be accurate
    unknowns += rng.normal(0, 0.3, len(unknowns))
    expected = approx_fprime(unknowns, lambda u: kernel.loss(u, targets)[0], 1e-6)
    assert kernel.loss(unknowns, targets)[1] == pytest.approx(expected, abs=1e-3)


def test_surfaces_have_the_right_gradients_and_the_mean_is_the_prediction():
    points = sample(3)
    model, x = fitted(points, wave(points)), np.array([0.3, 0.6, 0.9])
    assert model.mean_surface()(x)[0] == pytest.approx(model.predict(x[None])[0][0], abs=1e-6)
    for surface in (model.mean_surface(), model.drawn_surface(np.random.default_rng(1), 1)):
        steps = 1e-4 * np.eye(3)
        expected = [(surface(x + h)[0][0] - surface(x - h)[0][0]) / 2e-4 for h in steps]
        assert surface(x)[1][0] == pytest.approx(expected, abs=1e-3)


def test_drawn_functions_scatter_as_the_prediction_says():
    points, x, rng = sample(2, 10), np.array([0.5, 1.0]), np.random.default_rng(1)
    model = fitted(points, wave(points))
    drawn = [model.drawn_surface(rng, 1)(x)[0][0] for _ in range(1000)]
    mean, deviation = (each.item() for each in model.predict(x[None]))
    assert np.mean(drawn) == pytest.approx(mean, abs=0.15 * deviation)
    assert np.std(drawn) == pytest.approx(deviation, rel=0.25)


def test_it_finds_the_noise_and_the_parameters_that_do_nothing():
    points = sample(6, 200)
    noise = np.random.default_rng(1).normal(0, 0.1, 200)
    model = fitted(points, wave(points) + noise, is_noisy=True)
    assert model.noise[0] == pytest.approx(0.1, rel=0.2)
    assert np.std(model.smoothed[:, 0] - wave(points)) < 0.04
    weights = model.hyperparameters.metric.diagonal()
    assert weights[0] > 30 * weights[2:].max()


def test_values_that_span_decades_are_compressed_and_still_ranked():
    points, fresh = sample(2), sample(2, 20, seed=1)
    model = fitted(points, np.exp(4 * wave(points)), warps=objective_warps)
    ranks = np.argsort(np.argsort([model.predict(fresh)[0][:, 0], wave(fresh)]))
    assert np.corrcoef(ranks)[0, 1] > 0.99


@pytest.mark.parametrize(
    ("values", "excesses", "valid"),
    [
        ([1, 9, 9, np.nan], [0, 0, 0, 0], [1, 1, 1, 0]),
        ([1, 9, 9, 9], [0, 0, 0, 0], [1, 0, 0, 0]),  # a penalty
        ([9, 9, 9, 9], [0, 0, 0, 0], [1, 1, 1, 1]),
        ([1, 9, 9, 9], [1, 0, 0, 0], [1, 1, 1, 1]),  # only they are feasible
    ],
)
def test_failures_and_penalties_are_not_valid(values, excesses, valid):
    results = History(2, limits=1)
    results.add(sample(2, 4), np.column_stack([values, excesses]).astype(float))
    assert results.valid().tolist() == list(map(bool, valid))


def test_a_full_history_forgets_its_worst_results(monkeypatch):
    monkeypatch.setattr(history, "MOST_POINTS", 3)
    results = History(1, limits=0)
    for value in [5, 1, np.nan, 2, 7, 3]:
        results.add(np.zeros((1, 1)), np.array([[value]], float))
    assert results.outputs[:, 0].tolist() == [5, 1, 2, 3]


def test_a_source_that_gains_gets_more_seats_and_none_is_left_out():
    earnings = Earnings()
    earnings.add(np.array([Source.OPTIMUM, Source.STEP, Source.JUMP]), np.array([0, 0, 2.0]), 1)
    shares = earnings.shares()
    assert shares.sum() == pytest.approx(1) and shares.min() > 0.05
    assert shares[Source.JUMP] > 2 * FIRST_SHARES[Source.JUMP]


def searched(simulate, n, seats, iterations, seed, is_random=False):
    start = np.full(n, 0.8)
    outputs = np.array([simulate(start)], float)
    search = ModelSearch(
        start, outputs.shape[1] - 1, radius=0.4, seed=seed, is_random=is_random, snap=lambda x: x
    )
    search.tell(start[None], outputs, np.array([Source.ELSEWHERE]))
    for _ in range(iterations):
        points, sources = search.ask(seats, np.zeros((0, n)), seats * iterations)
        assert points.shape == (seats, n) and points.min() >= 0 and points.max() <= 1
        search.tell(points, np.array([simulate(x) for x in points], float), sources)
    return search


def best_of(search):
    return search.history.outputs[search.history.ranking()[0]]


@pytest.mark.parametrize("seed", range(3))
def test_it_goes_from_an_infeasible_start_to_the_optimum_on_a_curved_limit(seed):
    def simulate(x):
        return [x.sum(), np.sum((x - 0.3) ** 2) - 0.2**2]

    value, excess = best_of(searched(simulate, 4, 4, 15, seed))
    assert excess <= 0 and value == pytest.approx(4 * 0.3 - 0.2 * 2, abs=1e-3)


def test_it_follows_an_oblique_wall_of_failures():
    def simulate(x):
        return [np.sum(x**2) if x.sum() >= 1 else np.nan]

    found = [best_of(searched(simulate, 2, 4, 50, seed))[0] for seed in range(5)]
    assert np.median(found) == pytest.approx(0.5, abs=0.01)


@pytest.mark.parametrize("seed", range(3))
def test_under_noise_its_estimate_is_far_better_than_one_result_can_show(seed):
    rng = np.random.default_rng(seed)
    search = searched(
        lambda x: [np.sum((x - 0.4) ** 2) + rng.normal(0, 0.05)], 4, 8, 25, seed, True
    )
    assert np.sum((search.estimate() - 0.4) ** 2) < 0.01


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_units_of_the_outputs_do_not_matter(scale):
    search = searched(lambda x: [scale * np.sum((x - 0.4) ** 2), scale * (0.5 - x[0])], 2, 4, 12, 1)
    assert best_of(search)[0] / scale == pytest.approx(0.01, rel=0.01)
