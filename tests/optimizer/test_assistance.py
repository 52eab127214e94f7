import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import lsq_linear
from threadpoolctl import threadpool_limits

from simtune_optimizer.assistance import regression
from simtune_optimizer.assistance.quadratic import Frame, Quadratic
from simtune_optimizer.cmaes import CMAES
from simtune_optimizer.presets import preset
from tests.optimizer.runs import box, ellipsoid, finish, rastrigin, same_state, search

ASSISTED = {"mirrored": True, "model_step": 0.7, "model_shape": 0.5}


def skewed_frame(rng, n):
    axes = 0.1 * (np.eye(n) + np.triu(rng.normal(0, 0.3, (n, n))))
    return Frame(np.full(n, 0.5), axes, np.linalg.inv(axes))


def test_regression_recovers_a_quadratic_and_forecasts_it():
    rng, n = np.random.default_rng(1), 5
    frame, root = skewed_frame(rng, n), rng.normal(size=(n, n))
    gradient, hessian, z = rng.normal(size=n), root @ root.T, rng.normal(0, n**-0.5, (60, n))
    values = 7 + z @ gradient + 0.5 * ((z @ hessian) * z).sum(axis=1)
    variances = regression.FIRST_VARIANCES
    for _ in range(12):
        fit = regression.fit(frame.centre + z @ frame.axes, values, 10, frame, variances, rng)
        variances = fit.variances
    unit = np.linalg.norm(gradient) / np.linalg.norm(fit.quadratic.gradient)
    np.testing.assert_allclose(unit * fit.quadratic.gradient, gradient, atol=1e-3)
    np.testing.assert_allclose(unit * fit.quadratic.hessian, hessian, atol=1e-3)
    assert np.corrcoef(fit.forecast, values[-10:])[0, 1] > 0.9999


def test_the_forecast_has_not_seen_the_newest_values():
    rng, n = np.random.default_rng(2), 30
    frame, z = skewed_frame(rng, n), rng.normal(0, n**-0.5, (300, n))
    noise, points = rng.normal(size=300), frame.centre + z @ frame.axes
    fit = regression.fit(points, noise, 150, frame, regression.FIRST_VARIANCES, rng)
    assert abs(np.corrcoef(fit.forecast, noise[-150:])[0, 1]) < 0.25


def test_the_minimum_in_the_cube_agrees_with_bounded_least_squares():
    rng, n = np.random.default_rng(3), 4
    frame, root = skewed_frame(rng, n), np.eye(n) + rng.normal(0, 0.1, (n, n))
    free = (np.array([1.4, 0.4, 0.6, 0.5]) - frame.centre) @ frame.inverse
    model = Quadratic(frame, -root.T @ root @ free, root.T @ root)
    design = root @ frame.inverse.T
    expected = lsq_linear(design, root @ free + design @ frame.centre, (0, 1), method="bvls").x
    assert expected[0] == 1
    np.testing.assert_allclose(model.minimum(100), expected, atol=1e-6)


def test_the_step_from_a_saddle_goes_downhill_within_the_radius():
    frame = skewed_frame(np.random.default_rng(4), 2)
    model = Quadratic(frame, np.array([1.0, 0.5]), np.diag([2.0, -1.0]))
    z = (model.minimum(2) - frame.centre) @ frame.inverse
    assert 1.5 < np.linalg.norm(z) < 2.01
    assert (z < 0).all()


def test_a_full_stretch_evens_out_the_curvatures():
    hessian = np.array([[5.0, 2.0], [2.0, 1.0]])
    frame = skewed_frame(np.random.default_rng(5), 2)
    stretch = Quadratic(frame, np.zeros(2), hessian).stretch(1)
    np.testing.assert_allclose(stretch @ hessian @ stretch.T, np.eye(2), atol=1e-12)


def test_the_model_solves_a_rotated_ellipsoid_far_sooner():
    rotation = np.linalg.qr(np.random.default_rng(6).normal(size=(8, 8)))[0]
    plain, assisted = search(8, iterations=40, mirrored=True), search(8, iterations=40, **ASSISTED)
    for es in (plain, assisted):
        finish(es, lambda x: ellipsoid(x @ rotation))
    assert assisted.best.value < 1e-8 < 1 < plain.best.value


def test_a_model_that_predicts_nothing_leaves_the_search_alone():
    plain, assisted = search(8, iterations=30, mirrored=True), search(8, iterations=30, **ASSISTED)
    for es in (plain, assisted):
        rng = np.random.default_rng(7)
        finish(es, lambda x, rng=rng: rng.normal(size=len(x)))
    np.testing.assert_allclose(assisted.mean, plain.mean, atol=0.5)


def test_the_number_of_blas_threads_changes_nothing():
    states = []
    for threads in (1, 2):
        with threadpool_limits(threads):
            es = CMAES(*box(30), iterations=15)
            finish(es, ellipsoid)
        states.append(es.state())
    assert same_state(*states)


def test_a_run_can_go_on_with_or_without_the_model():
    es = search(3, iterations=5)
    for iterations, modules in ((10, ASSISTED), (15, {})):
        finish(es, rastrigin)
        state, es = es.state(), search(3, iterations=iterations, **modules)
        es.restore(state)
    assert len(finish(es, rastrigin)) == 5


@pytest.mark.filterwarnings("error")
@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(1, 4), st.lists(st.lists(st.floats(), min_size=6, max_size=6), max_size=4))
def test_wild_values_never_lead_out_of_the_box(n, wild):
    config = dataclasses.replace(preset("auto", dimension=n, seats=6), model_step=1)
    es = CMAES(*box(n), config, iterations=12, seats=6)
    while not es.done:
        x = es.ask()
        assert (np.abs(x) <= 5).all()
        es.tell(wild.pop() if wild and es.iteration > 4 else ellipsoid(x))
