"""Each module does what it is named for, and each setting takes effect."""

import dataclasses

import numpy as np
import pytest
from scipy import stats

from simtune_optimizer.batch import run_batch
from simtune_optimizer.config import CMAConfig
from tests.optimizer.runs import box, ellipsoid, finish, first_steps, rastrigin, search, sphere


def cost(objective, n, **settings):
    """The median number of evaluations to reach 1e-8."""
    config = CMAConfig(**{"population": 10} | settings)
    runs = run_batch(objective, *box(n), config, seeds=range(12), evaluations=20_000, target=1e-8)
    return np.median(runs.evaluations_to_target)


def test_gaussian_steps_are_independent_standard_normals():
    z = first_steps(10, seats=4000)
    assert stats.kstest(z.ravel(), "norm").pvalue > 0.01
    assert abs(np.corrcoef(np.hstack([z[1:], z[:-1]]).T) - np.eye(20)).max() < 0.07


def test_mirrored_steps_come_in_opposite_pairs():
    z = first_steps(5, seats=9, mirrored=True)
    np.testing.assert_allclose(z[0:8:2], -z[1:8:2], atol=1e-9)
    assert np.linalg.matrix_rank(z, tol=1e-6) == 5


def test_orthogonal_blocks_keep_their_gaussian_lengths():
    plain, z = first_steps(6, seats=15), first_steps(6, seats=15, orthogonal=True)
    for block in (slice(0, 6), slice(6, 12), slice(12, 15)):
        lengths = (plain[block] ** 2).sum(axis=1)
        np.testing.assert_allclose(z[block] @ z[block].T, np.diag(lengths), atol=1e-8)


def test_orthogonal_steps_favour_no_direction():
    z = first_steps(3, seats=6000, orthogonal=True).reshape(-1, 9)
    assert abs(z.mean(axis=0)).max() < 0.08
    assert abs(z.std(axis=0) - 1).max() < 0.06


@pytest.mark.parametrize("sampler", ["sobol", "halton"])
def test_quasi_random_steps_cover_more_evenly(sampler):
    def discrepancy(**settings):
        return stats.qmc.discrepancy(stats.norm.cdf(first_steps(4, seats=256, **settings)))

    assert discrepancy(sampler=sampler) < discrepancy() / 3
    z = first_steps(2, seats=9000, sampler=sampler)  # past the end of the table
    assert len(np.unique(z, axis=0)) == 9000
    assert not np.allclose(z, first_steps(2, seats=9000, sampler=sampler, seed=2))


def test_threshold_mirrors_short_steps_and_decays():
    plain, lengthened = (search(9, iterations=4, threshold=on) for on in (False, True))
    for iteration in range(4):
        lengths = []
        for es in (plain, lengthened):
            es.ask()
            lengths.append(np.sqrt(es.state()["offspring_squared_lengths"]))
            es.tell(np.full(30, np.nan))
        threshold = 3 * (1 - iteration / 4) ** 0.995
        expected = np.where(lengths[0] < threshold, 2 * threshold - lengths[0], lengths[0])
        np.testing.assert_allclose(lengths[1], expected)


@pytest.mark.parametrize("repair", ["saturate", "reflect"])
def test_bound_repair(repair):
    es = search(4, sigma0=1.0, seats=200, bound_repair=repair)
    x, state = es.ask(), es.state()
    raw = state["mean"] + state["offspring_steps"]
    expected = np.clip(raw, 0, 1) if repair == "saturate" else 1 - abs(raw % 2 - 1)
    np.testing.assert_allclose(x, 10 * expected - 5, atol=1e-12)


def test_active_update_learns_a_shape_sooner():
    assert cost(ellipsoid, 8, active=True) < 0.9 * cost(ellipsoid, 8)


def test_elitism_keeps_parents_that_beat_their_offspring():
    es = search(4, seats=8, elitist=True)
    es.tell(sphere(es.ask()))
    mean = es.mean
    es.tell(1e6 + sphere(es.ask()))
    np.testing.assert_allclose(es.mean, mean)


def test_pairwise_selection_takes_one_parent_from_a_pair():
    es = search(3, seats=8, pairwise=True, weights="equal")
    x = es.ask()
    es.tell([0, 1, 9, 9, 9, 2, 9, 9])
    np.testing.assert_allclose(es.mean, (x[0] + x[5]) / 2)


@pytest.mark.parametrize("pairwise", [False, True])
def test_sequential_selection_stops_at_an_improvement(pairwise):
    es = search(3, seats=1, population=12, sequential=True, pairwise=pairwise)

    def generation(values):
        start, before = es.state()["generation"], es.evaluations
        while es.state()["generation"] == start:
            es.ask()
            es.tell([values[es.evaluations - before]])
        return es.evaluations - before

    assert generation(np.arange(12)) == 7  # one more than 6 parents, or than 3 pairs
    assert generation(np.arange(12) + 1) == 12
    assert generation([5, 6, 7, 8, 9, 5, 6, 7, -1, 5, 5, 5]) == 9


def test_tpa_probes_along_the_last_move_within_the_population():
    es = search(5, seats=10, step_size="tpa", tpa_factor=0.5, sigma0=0.01, x0=np.zeros(5))
    es.tell(sphere(es.ask()))
    x = es.ask()
    assert len(x) == 10
    np.testing.assert_allclose(x[:2], [1.5 * es.mean, 0.5 * es.mean], atol=1e-12)


@pytest.mark.parametrize("step_size", ["csa", "tpa", "msr"])
def test_step_size_grows_on_a_slope_and_shrinks_at_a_minimum(step_size):
    es = search(6, iterations=15, seats=10, step_size=step_size, sigma0=1e-7, x0=np.zeros(6))
    finish(es, sphere)
    assert es.sigma > 2e-7
    assert cost(sphere, 6, step_size=step_size) < 5000


def test_tpa_converges_under_elitism():
    assert cost(sphere, 20, step_size="tpa", elitist=True) < 10_000


def restarts_of(es):
    """The population and step size that each restart begins with."""
    starts = []
    while not es.done:
        es.tell(1 + sphere(es.ask()))
        if es.restarts > len(starts):
            starts.append((int(es.state()["population"]), es.sigma))
    return starts


def test_ipop_grows_by_its_factor():
    es = search(2, iterations=400, population=6, restart="ipop", ipop_factor=1.5, bipop_factor=9)
    assert restarts_of(es)[:4] == [(9, 0.2), (13, 0.2), (20, 0.2), (30, 0.2)]


def test_bipop_shares_the_budget_between_two_regimes():
    es = search(2, iterations=1500, population=6, restart="bipop", bipop_factor=3, ipop_factor=9)
    starts = restarts_of(es)
    assert [population for population, sigma in starts if sigma == 0.2][:3] == [18, 54, 162]
    large = 6
    for population, sigma in starts:
        if sigma == 0.2:
            large = population
        else:
            assert 6 <= population <= large / 3
            assert 0.002 <= sigma < 0.2
    state = es.state()
    assert 0.2 < state["small_evaluations"] / state["large_evaluations"] < 2


@pytest.mark.parametrize("restart", ["ipop", "bipop"])
def test_restarts_escape_local_minima(restart):
    assert cost(rastrigin, 3) == np.inf
    assert cost(rastrigin, 3, restart=restart) < 20_000


@pytest.mark.parametrize("kind", ["plateau", "noise"])
def test_a_search_that_gets_nowhere_restarts(kind):
    rng = np.random.default_rng(0)
    es = search(3, iterations=600, seats=10, restart="ipop")
    finish(es, lambda x: rng.random(len(x)) * (kind == "noise"))
    assert es.restarts > 0


@pytest.mark.parametrize(
    ("name", "value", "module"),
    [
        ("population", 9, {}),
        ("parent_ratio", 0.3, {}),
        ("sigma0", 0.1, {}),
        ("alpha_mu", 1.0, {}),
        ("csigma", 0.2, {}),
        ("damping", 3.0, {}),
        ("cc", 0.2, {}),
        ("c1", 0.01, {}),
        ("cmu", 0.2, {}),
        ("threshold_start", 0.2, {"threshold": True}),
        ("threshold_decay", 0.9, {"threshold": True}),
        ("tpa_factor", 0.5, {"step_size": "tpa"}),
        ("tpa_beta", 0.1, {"step_size": "tpa"}),
        ("tpa_rate", 0.5, {"step_size": "tpa"}),
        ("tpa_alpha", 0.3, {"step_size": "tpa"}),
    ],
)
def test_each_setting_changes_the_search(name, value, module):
    base = CMAConfig(population=8, **module)
    usual, changed = (
        run_batch(sphere, *box(4), config, seeds=[1], iterations=20).best_value
        for config in (base, dataclasses.replace(base, **{name: value}))
    )
    assert usual != changed
