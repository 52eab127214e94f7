import ioh
import numpy as np
import pytest

from simtune_models import bbob

FUNCTIONS = range(1, 25)
CASES = [(2, 0), (3, 1), (5, 31), (10, 214_748), (30, 4), (41, 2), (100, 3)]


def values(function, instances, x):
    """f − f_opt at x (points, n, runs)."""
    batch = bbob.batch(function, x.shape[1], instances)
    out = np.full((len(x), len(instances)), -1.0)
    batch.kernel(batch.data, np.ascontiguousarray(x), out)
    return out


def points_around(x_opt, distances):
    rng = np.random.default_rng(len(x_opt))
    shape = (20, len(x_opt))
    near = [x_opt + distance * rng.normal(size=shape) for distance in distances]
    corners = rng.choice([-5.0, 5.0], shape)
    return np.vstack([rng.uniform(-5, 5, shape), rng.uniform(-20, 20, shape), corners, *near])


@pytest.mark.parametrize("function", FUNCTIONS)
@pytest.mark.parametrize(("n", "instance"), CASES)
def test_agrees_with_ioh(function, n, instance):
    oracle, ours = ioh.get_problem(function, instance, n), bbob.problem(function, n, instance)
    x = points_around(ours.x_opt, [1, 1e-1, 1e-3, 1e-5, 1e-8, 1e-12, 0])
    assert ours.optimum == oracle.optimum.y
    # ioh rounds f, not f − f_opt. It also subtracts sums of size 10·n in the Rastrigin functions.
    rounding = np.spacing(abs(ours.optimum)) + 2e-14 * n
    expected = np.array(oracle(x)) - ours.optimum
    found = values(function, [instance], x[:, :, None])[:, 0]
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=rounding)
    assert abs(found[-1]) < 1e-13


@pytest.mark.parametrize("n", [2, 5, 30])
@pytest.mark.parametrize("instance", range(12))
def test_blends_agree_with_ioh(n, instance):
    oracle, ours = ioh.problem.ManyAffine(instance, n), bbob.problem(bbob.Blend(), n, instance)
    np.testing.assert_allclose(ours.x_opt, oracle.optimum.x, atol=1e-15)
    # ioh moves the optimum by adding and subtracting, and a steep part magnifies that rounding.
    assert ours.optimum == pytest.approx(oracle.optimum.y, abs=1e-12)
    assert abs(values(bbob.Blend(), [instance], ours.x_opt[None, :, None])) < 1e-13 * ours.optimum
    x = points_around(ours.x_opt, [1])
    found = values(bbob.Blend(), [instance], x[:, :, None])[:, 0] + ours.optimum
    np.testing.assert_allclose(found, oracle(x), rtol=1e-9)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_a_blend_with_given_weights_agrees_with_ioh_near_its_optimum(function):
    weights = np.zeros(24)
    weights[[function - 1, function % 24]] = 0.7, 0.3
    blend = bbob.Blend(tuple(weights))
    ours = bbob.problem(blend, 5, 2)
    oracle = ioh.problem.ManyAffine(list(ours.x_opt), list(weights), [2] * 24, 5)
    for x in points_around(ours.x_opt, [1e-1, 1e-2, 1e-4, 0]):
        # ioh takes the logarithm of parts that it has rounded to about 1e-13 by adding f_opt.
        parts = [oracle.sub_problems[k] for k in np.flatnonzero(weights)]
        least = min(part(x - ours.x_opt + part.optimum.x) - part.optimum.y for part in parts)
        tolerance = 1e-9 + 2e-13 / max(least, 1e-12)
        found = values(blend, [2], x[None, :, None]).item() + ours.optimum
        assert found == pytest.approx(oracle(x), rel=tolerance, abs=0)


@pytest.mark.parametrize("function", [*FUNCTIONS, bbob.Blend()])
def test_a_value_does_not_depend_on_its_neighbours(function):
    rng = np.random.default_rng(1)
    instances = [0] * 37 + [1] * 16 + [2, 3, 3, 0, 4]
    x = rng.uniform(-6, 6, (19, 7, len(instances)))
    x[3, 2, 5], x[4, 0, 40] = np.nan, 1e300
    together = values(function, instances, x)
    for run, instance in enumerate(instances):
        lane = x[:, :, run : run + 1]
        np.testing.assert_array_equal(values(function, [instance], lane)[:, 0], together[:, run])
        assert values(function, [instance], lane[-1:]).item() == together[-1, run]


@pytest.mark.parametrize("function", [*FUNCTIONS, bbob.Blend()])
def test_a_wild_point_never_looks_good(function):
    wild = [np.nan, np.inf, -np.inf, 1e300, -1e300, 1e100, 1e20, -1e20, 1e8]
    x = np.zeros((len(wild), 4, 1))
    x[:, 1, 0] = wild
    found = values(function, [1], x)[:, 0]
    assert np.isnan(found[0])
    assert not (found <= 1).any()


def test_each_run_has_the_optimum_of_its_instance():
    expected = [ioh.get_problem(17, instance, 30).optimum.y for instance in (3, 0, 3)]
    assert bbob.batch(17, 30, np.array([3, 0, 3])).optimum.tolist() == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((25, 5, [0]), "numbered 1 to 24, not 25"),
        ((1, 1, [0]), "dimension is from 2 to 100, not 1"),
        ((1, 5, [-1]), "instance is from 0 to 214748, not -1"),
    ],
)
def test_refuses_what_bbob_does_not_define(arguments, message):
    with pytest.raises(ValueError, match=message):
        bbob.batch(*arguments)
