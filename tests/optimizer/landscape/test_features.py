"""The features, against pflacco, closed forms and brute force."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import norm, qmc

from simtune import landscape_features
from simtune_optimizer.landscape import geometry
from simtune_optimizer.landscape.features import Design

HERE = Path(__file__).parent
PFLACCO = json.loads((HERE / "pflacco_features.json").read_text())


def box(samples, dimension, seed=0):
    return 10 * qmc.Sobol(dimension, rng=seed).random(samples) - 5


def undefined(features):
    return {name for name, value in features.items() if math.isnan(value)}


@pytest.mark.parametrize("case", PFLACCO)
def test_features_agree_with_pflacco(case):
    sample = np.load(HERE / "pflacco_samples.npz")[case].astype(float)
    ours, theirs = landscape_features(sample[:, :-1], sample[:, -1]), dict(PFLACCO[case])
    assert (len(ours), len(theirs), undefined(ours)) == (68, 55, set())
    del theirs["ela_distr.number_of_peaks"]  # pflacco takes a peak's mass as height plus width
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs, rel=1e-8, abs=1e-10)


def test_a_plane():
    x = box(512, 3)
    features = landscape_features(x, 7 + x @ [3, -4, 12])
    expected = {
        "ela_meta.lin_simple.adj_r2": 1,
        "ela_meta.lin_simple.intercept": 7,
        "ela_meta.lin_simple.coef.min": 3,
        "ela_meta.lin_simple.coef.max": 12,
        "ela_meta.quad_simple.cond": 1,
        "limo.avg_length.reg": 13,
        "limo.avg_length.norm": 1,
        "limo.length.mean": 13,
        "limo.ratio.mean": 4,
    }
    assert {name: features[name] for name in expected} == pytest.approx(expected)


def test_an_ellipsoid_has_its_condition_number():
    x = box(256, 3)
    features = landscape_features(x, (x - 1) ** 2 @ [2, 30, 500])
    assert features["ela_meta.quad_simple.cond"] == pytest.approx(250)
    assert features["ela_meta.quad_simple.adj_r2"] == pytest.approx(1)


def test_a_uniform_objective_has_its_moments():
    x = box(1024, 2)
    features = landscape_features(x, x[:, 0])
    assert features["ela_distr.skewness"] == pytest.approx(0, abs=1e-3)
    assert features["ela_distr.kurtosis"] == pytest.approx(-1.2, abs=0.01)


@pytest.mark.parametrize(
    ("shares", "peaks"), [([1], 1), ([0.7, 0.3], 2), ([0.25, 0.5, 0.25], 3), ([0.996, 0.004], 1)]
)
def test_peaks_count_if_they_hold_a_hundredth_of_the_mass(shares, peaks):
    sizes = [round(512 * share) for share in shares]
    bells = [norm.ppf((np.arange(size) + 0.5) / size, 20 * k) for k, size in enumerate(sizes)]
    features = landscape_features(box(512, 2), np.concatenate(bells))
    assert features["ela_distr.number_of_peaks"] == peaks


def test_only_a_mixture_separates_clusters_that_alternate_around_a_ring():
    random = np.random.default_rng(1)
    cluster = np.arange(600) % 6
    angle = cluster * np.pi / 3
    x = 10 * np.column_stack([np.cos(angle), np.sin(angle)]) + random.normal(size=(600, 2))
    features = landscape_features(x, cluster % 2 + random.uniform(0, 0.1, 600))
    assert features["ela_level.mmce_lda_50"] > 0.3
    assert features["ela_level.mmce_qda_50"] > 0.3
    assert features["ela_level.mmce_mda_50"] < 0.01


def test_a_mixture_does_not_learn_from_the_points_it_is_tested_on():
    noise = np.random.default_rng(2).normal(size=256)
    features = landscape_features(box(256, 30), noise)
    assert features["ela_level.mmce_mda_50"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("seed", range(3))
def test_geometry_in_blocks_equals_brute_force(seed, monkeypatch):
    monkeypatch.setattr(geometry, "BLOCK", 5000)
    monkeypatch.setattr(geometry, "PILOT_POINTS", 4 + 20 * seed)  # a small pilot guesses badly
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(301 + seed, 4)), random.integers(40, size=301 + seed).astype(float)
    found = geometry.Geometry(x)
    assert found.mean_distance == pytest.approx(pdist(x).mean(), rel=1e-12)
    assert found.median_distance == pytest.approx(np.median(pdist(x)), rel=1e-12)
    better = np.where(y < y[:, None], cdist(x, x), np.inf).argmin(axis=1)
    assert found.nearest_better(y).tolist() == np.where(y == y.min(), -1, better).tolist()


@pytest.mark.parametrize("unit", [1e-200, 1e-3, 1e200])
def test_standardised_features_do_not_depend_on_the_unit(unit):
    x = box(256, 4)
    y = np.abs(x - 1).sum(axis=1) + np.sin(3 * x[:, 0])
    expected = landscape_features(x, y, standardise=True)
    assert landscape_features(x, unit * (y + 40), standardise=True) == pytest.approx(expected)


def test_features_that_a_small_sample_cannot_support_are_nan():
    x = box(256, 30)
    assert undefined(landscape_features(x, ((x - 1) ** 2).sum(axis=1))) == {
        "ela_meta.lin_w_interact.adj_r2",
        "ela_meta.quad_w_interact.adj_r2",
        "ela_level.mmce_qda_10",
        "ela_level.lda_qda_10",
        "ela_level.qda_mda_10",
    }


def test_failures_repeats_and_fixed_parameters_are_set_aside():
    x = box(128, 2)
    y = np.cos(x).sum(axis=1)
    messy_x = np.column_stack([np.vstack([x, x[:5], box(2, 2, seed=1)]), np.ones(135)])
    messy_y = np.concatenate([y[:5] - 1, y[5:], y[:5] + 1, [np.nan, np.inf]])
    assert landscape_features(messy_x, messy_y) == pytest.approx(landscape_features(x, y))


def test_a_two_valued_parameter_has_no_curvature():
    x = box(256, 3)
    x[:, 0] = np.sign(x[:, 0])
    features = landscape_features(x, 100 * x[:, 0] + x[:, 1] ** 2 + x[:, 2])
    assert features["ela_meta.quad_simple.adj_r2"] == pytest.approx(1)
    assert math.isnan(features["ela_meta.quad_simple.cond"])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(25))
def test_awkward_samples_give_numbers_or_nan(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(random.integers(40, 150), random.choice([1, 2, 7, 60])))
    x = x.round(1) if seed % 2 else x
    kinds = [x[:, 0] > 0, x[:, 0] == x[:, 0].max(), x[:, 0] != x[:, 0].min(), np.exp(30 * x[:, 0])]
    features = landscape_features(x, kinds[seed // 2 % 4], standardise=True)
    assert len(features) == 68
    assert not any(map(math.isinf, features.values()))
    assert len(undefined(features)) < 45


@pytest.mark.parametrize(
    ("x", "y", "cause"),
    [
        (box(32, 2), np.arange(31), r"not \(32, 2\) and \(31,\)"),
        (box(32, 2) * np.nan, np.arange(32), "finite"),
        (box(8, 2), np.arange(8), "16 distinct points must have a value, but 8 do"),
        (box(32, 2), np.full(32, np.nan), "but 0 do"),
        (box(32, 2), np.full(32, 0.1), "same value, 0.1"),
    ],
)
def test_a_useless_sample_is_refused(x, y, cause):
    with pytest.raises(ValueError, match=cause):
        landscape_features(x, y)


def test_threads_give_the_same_features_in_the_same_order():
    x = np.random.default_rng(5).uniform(-5, 5, (4000, 2))
    design, problems = Design(x), [np.abs(x - shift).sum(axis=1) for shift in range(4)]
    np.testing.assert_equal(
        list(design.features_of_each(problems)), [design.features(y) for y in problems]
    )
