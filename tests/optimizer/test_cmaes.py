import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from simtune_optimizer.cmaes import CMAES
from simtune_optimizer.config import CMAConfig
from tests.optimizer.runs import box, ellipsoid, finish, rastrigin, same_state, search, sphere


@pytest.mark.parametrize("name", ["default", "auto"])
@pytest.mark.parametrize("seats", [1, 2, 3, 4, 5, 30])
@pytest.mark.parametrize("n", [1, 5])
def test_any_number_of_seats_finds_the_minimum(name, seats, n):
    es = CMAES(*box(n), name, iterations=3000 // seats, seats=seats)
    assert {len(x) for x in finish(es, sphere)} == {seats}
    assert es.best.value < 1e-8
    assert sphere(es.best.x[None]) == es.best.value


@pytest.mark.parametrize("name", ["default", "auto"])
def test_units_do_not_matter(name):
    lower, upper = np.array([2**-30, -3e6, 10.0]), np.array([2**-29, 5e6, 11.0])
    scaled = CMAES(lower, upper, name, iterations=10, x0=lower + 0.25 * (upper - lower))
    unit = CMAES([0] * 3, [1] * 3, name, iterations=10, x0=[0.25] * 3)
    while not unit.done:
        x = unit.ask()
        np.testing.assert_allclose((scaled.ask() - lower) / (upper - lower), x, atol=1e-9)
        for es in (scaled, unit):
            es.tell(rastrigin(x))


@pytest.mark.parametrize(
    ("population", "sizes"), [(60, [30] * 6), (90, [30] * 6), (40, [30, 10] * 3), (7, [7] * 7)]
)
def test_budget_buys_whole_generations(population, sizes):
    es = search(4, iterations=7, population=population)
    assert es.stop_reason is None
    assert [len(x) for x in finish(es, sphere)] == sizes
    assert (es.iteration, es.evaluations, es.stop_reason) == (len(sizes), sum(sizes), "budget")


def test_asking_again_gives_the_same_points():
    es = search(4, sampler="sobol")
    first = es.ask()
    kept = first.copy()
    first[:] = 0
    assert np.array_equal(es.ask(), kept)


def test_failures_rank_last_and_are_never_best():
    es = search(2, seats=6, weights="equal")
    es.tell(np.full(len(es.ask()), np.nan))
    assert es.best.value == np.inf
    assert np.isnan(es.best.x).all()
    x = es.ask()
    es.tell([-np.inf, np.nan, np.inf, 1e300, 5, 7])
    assert es.best.value == 5
    assert np.array_equal(es.best.x, x[4])
    np.testing.assert_allclose(es.mean, x[3:].mean(axis=0))


@pytest.mark.parametrize(
    "objective",
    [
        sphere,
        lambda x: 1e6 + sphere(x),
        lambda x: 37 + sphere(x[:, :2]),  # the other parameters do nothing
        lambda x: x.sum(axis=1),  # best in a corner
    ],
)
@pytest.mark.parametrize("name", ["default", "auto"])
def test_a_collapsed_search_ends_or_starts_again(objective, name):
    es = CMAES(*box(4), name, iterations=599, seats=12)
    finish(es, objective)
    assert es.stop_reason == "converged" if name == "default" else es.restarts > 0
    assert es.best.value == pytest.approx(
        objective(np.array([[1.0] * 4, [-5.0] * 4])).min(), abs=1e-7
    )


@pytest.mark.parametrize("value", [3.0, np.nan])
@pytest.mark.parametrize("modules", [{}, {"mirrored": True}, {"elitist": True, "step_size": "tpa"}])
def test_plateaus_and_failures_are_no_collapse(value, modules):
    es = search(3, iterations=500, **modules)
    asked = finish(es, lambda x: np.full(len(x), value))
    assert es.stop_reason == "budget"
    assert asked[-1].std(axis=0).min() > 0.5


def test_search_widens_to_leave_a_plateau():
    es = search(3, sigma0=1e-3, x0=[-2, -2, -2])
    finish(es, lambda x: np.minimum(sphere(x), 9))
    assert es.best.value < 1e-8


def test_degenerate_covariance_is_repaired_in_place():
    es = search(10, iterations=30, seats=6, c1=0.5, cmu=0.5, sigma0=0.01)
    while not es.done:
        x = es.ask()
        es.tell(sphere(x))
        assert (x.min(axis=0) - 1e-9 <= es.mean).all()
        assert (es.mean <= x.max(axis=0) + 1e-9).all()
        assert np.linalg.eigvalsh(es.state()["covariance"])[0] > -1e-12
    assert es.repairs > 0


@pytest.mark.parametrize("name", ["auto", "paper/f21-140", "11111011011", "11101110122"])
def test_restoring_at_every_moment_changes_nothing(name):
    def fresh(seed=1):
        return CMAES(*box(2), name, iterations=400, seats=5, seed=seed)

    def reloaded(es):
        other = fresh(seed=99)
        other.restore(es.state())
        return other

    unbroken, es = fresh(), fresh()
    for expected in finish(unbroken, rastrigin):
        es = reloaded(es)
        assert np.array_equal(es.ask(), expected)
        es = reloaded(es)
        es.tell(rastrigin(expected))
    assert reloaded(es).stop_reason == unbroken.stop_reason
    assert same_state(es.state(), unbroken.state())
    assert es.restarts > 0 or not name.endswith("1")


def test_a_finished_run_can_be_extended():
    short, long, extended = (search(5, iterations=count, population=60) for count in (7, 20, 20))
    finish(short, ellipsoid)
    extended.restore(short.state())
    for es in (long, extended):
        finish(es, ellipsoid)
    assert same_state(extended.state(), long.state())


def test_auto_extends_into_another_row():
    short, extended = (CMAES(*box(30), iterations=count) for count in (10, 40))
    finish(short, sphere)
    extended.restore(short.state())
    assert len(finish(extended, sphere)) == 30
    assert extended.best.value < short.best.value / 10


def test_state_names_are_a_stable_format():
    numbers = """seed iteration evaluations generation updates population sampled told elites
        sequence_position converged repairs restarts level_generations stalled_generations
        small_regime small_evaluations large_evaluations large_population sigma success lowest
        highest progress narrowing last_median best_median restart_best best_value asked"""
    arrays = """mean mean_shift sigma_path covariance_path best_point covariance offspring_points
        offspring_steps offspring_squared_lengths offspring_values elite_points elite_steps
        elite_values"""
    assert search(3).state().keys() == {*numbers.split(), *arrays.split()}


def test_a_foreign_state_is_refused_and_harms_nothing():
    es = search(3)
    before = es.state()
    for state, message in [
        (search(4).state(), "shape"),
        (search(3, population=60).state(), "population of 60"),
        ({"mean": np.zeros(3)}, "not a CMAES state"),
    ]:
        with pytest.raises(ValueError, match=message):
            es.restore(state)
    assert same_state(es.state(), before)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"lower": [0, 2]}, "parameter 1 needs finite bounds with lower < upper"),
        ({"upper": [np.inf, 1]}, "parameter 0"),
        ({"upper": [1, 1, 1]}, "shapes"),
        ({"x0": [0.5, 1.5]}, r"x0\[1\] = 1.5 is outside"),
        ({"x0": [np.nan, 0]}, r"x0\[0\]"),
        ({"x0": [0.5]}, "x0 must hold 2"),
        ({"seats": 0}, "seats must be at least 1"),
        ({"iterations": 0}, "iterations must be at least 1"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        CMAES(**{"lower": [0, 0], "upper": [1, 1], "iterations": 5} | arguments)


def test_calls_out_of_turn():
    es = search(2, iterations=1)
    with pytest.raises(ValueError, match="call `ask` before `tell`"):
        es.tell(np.zeros(30))
    es.ask()
    with pytest.raises(ValueError, match="needs 30 values"):
        es.tell(np.zeros(29))
    es.tell(np.zeros(30))
    with pytest.raises(ValueError, match="has ended"):
        es.ask()


def rates(low=0.0):
    return st.none() | st.floats(low, 1)


@st.composite
def configs(draw):
    c1 = draw(st.floats(0, 1))
    wild = {
        "parent_ratio": st.floats(0.01, 0.99),
        "sigma0": st.floats(1e-12, 1),
        "c1": st.just(c1),
        "cmu": st.sampled_from([None, 0.0, (1 - c1) / 2, 1 - c1]),
        "cc": rates(1e-9),
        "csigma": rates(1e-9),
        "damping": st.floats(1e-9, 1e9),
        "alpha_mu": st.floats(0, 1e6),
        "threshold_start": st.floats(0, 1),
        "threshold_decay": st.floats(0, 100),
        "tpa_factor": st.floats(1e-9, 10),
        "tpa_alpha": st.floats(0, 10),
        "tpa_beta": st.floats(-10, 10),
        "ipop_factor": st.floats(1, 5),
        "bipop_factor": st.floats(1, 5),
        "step_size": st.just("msr"),
        "weights": st.just("halving"),
        "bound_repair": st.just("reflect"),
    }
    structure = CMAConfig().with_structure(draw(st.from_regex("[01]{9}[012]{2}", fullmatch=True)))
    population = draw(st.integers(4 if structure.step_size == "tpa" else 2, 20))
    changes = draw(st.fixed_dictionaries({}, optional=wild))
    if "c1" not in changes:
        changes.pop("cmu", None)
    return CMAConfig(**vars(structure) | changes | {"population": population})


def assert_stays_inside(es, lower, upper, seats, objective):
    while not es.done:
        x = es.ask()
        assert 1 <= len(x) <= seats
        assert ((lower <= x) & (x <= upper)).all()
        es.tell(objective(x))
    state = es.state()
    for name in ("mean", "covariance", "sigma", "sigma_path", "covariance_path"):
        assert np.isfinite(state[name]).all(), name


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(configs(), st.sampled_from([1, 2, 3, 7]), st.integers(1, 25), st.integers(0, 2**32))
def test_any_values_keep_points_finite_and_inside(config, n, seats, seed):
    rng = np.random.default_rng(seed)
    nasty = np.array([np.nan, np.inf, -np.inf, 1e300, -1e300, 1.7e308, 0.0, 1.0, 1.0, 5e-324])
    share = rng.choice([0.0, 0.2, 1.0])
    lower, upper = np.full(n, -0.3), np.full(n, 0.1)

    def objective(x):
        return np.where(rng.random(len(x)) < share, rng.choice(nasty, len(x)), rastrigin(20 * x))

    es = CMAES(lower, upper, config, iterations=150, seats=seats, seed=seed)
    assert_stays_inside(es, lower, upper, seats, objective)
    assert es.iteration <= 150


@pytest.mark.parametrize("weights", ["default", "equal", "halving"])
@pytest.mark.parametrize("n", [1, 3])
def test_ipop_is_sound_up_to_its_largest_population(weights, n):
    modules = {"active": True, "elitist": True, "orthogonal": True, "weights": weights}
    es = search(
        n, iterations=300, seats=5000, population=5, restart="ipop", ipop_factor=8, **modules
    )
    assert_stays_inside(es, *box(n), 5000, lambda x: 1 + sphere(x))
    assert es.state()["population"] == 4000
    assert es.best.value == pytest.approx(1)
