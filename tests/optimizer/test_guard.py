"""`auto` among limits, sums of parameters, failing regions and penalties."""

import dataclasses

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

import simtune
from benchmarks.auto_sweep import KINDS, Problem, least_value, log_error
from simtune_optimizer.assistance.limits import fit_planes, minimum_within
from simtune_optimizer.assistance.quadratic import Frame, Quadratic
from simtune_optimizer.batch import run_batch
from simtune_optimizer.cmaes import CMAES
from simtune_optimizer.comparison import estimate
from tests.optimizer.runs import box, ellipsoid, finish, same_state


def study_of(defaults, upper, constraints=None, iterations=40):
    ranges = zip(defaults, np.broadcast_to(upper, len(defaults)).tolist(), strict=True)
    return simtune.Study(
        parameters={
            f"x{i}": {"lower": 0, "upper": top, "default": x} for i, (x, top) in enumerate(ranges)
        },
        constraints=constraints or {},
        optimizer={"iterations": iterations},
    )


def bowl(x):
    return ((x - 3) ** 2).sum(axis=-1)


@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize("has_excesses", [True, False])
def test_the_search_settles_in_the_corner_of_two_limits(seed, has_excesses):
    es = CMAES([0, 0], [10, 10], iterations=40, x0=[8, 8], seed=seed)
    while not es.done:
        x = es.ask()
        excesses = [4, 7] - x
        violations = np.maximum(excesses, 0).sum(axis=1)
        es.tell(bowl(x), violations, excesses=excesses if has_excesses else None)
        assert es.sigma < 0.6
    assert es.best.value == pytest.approx(17, abs=1e-6 if has_excesses else 5e-3)


@pytest.mark.parametrize("seed", [1, 2])
def test_a_monotone_curve_is_fitted(seed):
    # Each of the two falling pairs is best met in its middle: 4 * 0.5² / 8.
    curve, cells = np.array([0, 15, 14, 35, 55, 54, 85, 100]), 12 + np.arange(25) % 7
    rising = {
        f"r{k}": {"parameters": {f"x{k + 1}": 1, f"x{k}": -1}, "at_least": 0} for k in range(7)
    }
    study = study_of([0, 8, 18, 30, 45, 62, 80, 100] + [15] * 25, [100] * 8 + [40] * 25, rising, 60)

    def simulate(x):
        return {"f": np.mean((x[:8] - curve) ** 2) + np.mean((x[8:] - cells) ** 2)}

    assert least_value(study, simulate, seed) == pytest.approx(0.125, abs=1e-4)


@pytest.mark.parametrize(
    "outside",
    [lambda x: 1e6, lambda x: 1e300, lambda x: np.nan, lambda x: 1e6 + bowl(x)],
    ids=["penalty", "huge penalty", "failure", "added penalty"],
)
def test_the_search_narrows_into_the_region_that_works_and_finds_its_corner(outside):
    es = CMAES([0] * 10, [10] * 10, iterations=40, x0=[6] * 10)
    es.know([6] * 10, 90)
    finish(es, lambda x: np.where(np.abs(x - 6).max(axis=1) > 1, outside(x), bowl(x)))
    assert es.best.value == pytest.approx(40, abs=0.01)


def test_auto_beats_default_on_a_slice_of_the_sweep():
    problems = [Problem(200_000 + k) for k in range(3 * len(KINDS))]
    gains = [log_error(each, "default") - log_error(each, "auto") for each in problems]
    assert estimate(gains).low > 1
    assert min(np.reshape(gains, (3, -1)).mean(axis=0)) > -0.5  # in each kind


@pytest.mark.parametrize("seed", range(5))
def test_the_minimum_within_fitted_planes_agrees_with_scipy(seed):
    rng, n = np.random.default_rng(seed), 5
    axes = 0.1 * (np.eye(n) + np.triu(rng.normal(0, 0.3, (n, n))))
    frame = Frame(np.full(n, 0.5), axes, np.linalg.inv(axes))
    root, gradient, rows = rng.normal(size=(n, n)), rng.normal(0, 5, n), rng.normal(size=(4, n))
    hessian, highest = root @ root.T + np.eye(n), rows @ frame.centre + 0.05
    points = rng.uniform(0.3, 0.7, (20, n))
    planes = fit_planes(points, points @ rows.T - highest, frame)

    def value(x):
        z = (x - frame.centre) @ frame.inverse
        return z @ gradient + z @ hessian @ z / 2

    limits = LinearConstraint(rows, ub=highest)
    expected = minimize(value, frame.centre, bounds=[(0, 1)] * n, constraints=limits, tol=1e-12).x
    found = minimum_within(Quadratic(frame, gradient, hessian), planes, 100)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert -1e-9 < (rows @ found - highest).max() <= 0


@pytest.mark.parametrize("seats", [2, 8])
def test_restoring_among_obstacles_changes_nothing(seats):
    def fresh():
        return CMAES([0] * 3, [10] * 3, iterations=60, seats=seats, x0=[6] * 3)

    def tell(es, x):
        values = np.where(x[:, 0] < 5.5, np.nan, np.where(x[:, 1] < 5, 1e6, bowl(x)))
        es.tell(values, np.maximum(5 - x[:, 2], 0), excesses=5 - x[:, 2:])

    def reloaded(es):
        other = fresh()
        other.restore(es.state())
        return other

    unbroken, es = fresh(), fresh()
    for each in (unbroken, es):
        each.know([6] * 3, 27)
    while not unbroken.done:
        es = reloaded(es)
        x = es.ask()
        assert np.array_equal(x, unbroken.ask())
        es = reloaded(es)
        tell(unbroken, x)
        tell(es, x)
    assert same_state(es.state(), unbroken.state())
    assert es.state()["guard_penalty"] == 1e6 and len(es.state()["edges_failures"])


def test_a_batch_is_guarded_like_a_single_run():
    def walled(x):
        return np.where(x[:, 0] > 0.5, np.nan, ellipsoid(x))

    batch = run_batch(walled, *box(3), "auto", seeds=[1, 2], iterations=15, seats=8)
    for seed, best in zip((1, 2), batch.best_value, strict=True):
        es = CMAES(*box(3), iterations=15, seats=8, seed=seed)
        finish(es, walled)
        assert es.best.value == best


def test_without_obstacles_the_guard_changes_nothing():
    guarded = simtune.preset("auto", dimension=10, iterations=20)
    runs = [
        finish(CMAES(*box(10), config, iterations=20), ellipsoid)
        for config in (guarded, dataclasses.replace(guarded, guarded=False))
    ]
    assert np.array_equal(*runs)


def test_a_state_from_before_the_guard_goes_on():
    config = dataclasses.replace(simtune.preset("auto", dimension=3), guarded=False)
    old, es = CMAES(*box(3), config, iterations=3), CMAES(*box(3), iterations=30)
    finish(old, ellipsoid)
    later = ("model_excesses", "model_details", "model_proposed", "model_success")
    es.restore({name: array for name, array in old.state().items() if name not in later})
    finish(es, ellipsoid)
    assert es.best.value < 1e-8
