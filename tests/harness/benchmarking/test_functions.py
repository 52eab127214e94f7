import ioh
import numpy as np
import pytest

import simtune

X = np.random.default_rng(0).uniform(-5, 5, (40, 30))


def test_gives_iohs_values_for_rows_and_for_one_point():
    f, oracle = simtune.bbob(function=17, instance=1, dimension=30), ioh.get_problem(17, 1, 30)
    np.testing.assert_allclose(f(X), oracle(X), rtol=1e-9)
    assert f(X[3]) == f(X)[3]
    assert isinstance(f(X[3]), float)
    assert f(f.x_opt) == f.optimum == oracle.optimum.y


def test_takes_any_layout_of_numbers():
    f, whole = simtune.bbob(10), np.rint(X)
    for x in np.asfortranarray(whole), whole.astype(int), whole.tolist(), whole.astype("f4"):
        assert f(x).tolist() == f(whole).tolist()
    assert f(whole[::2]).tolist() == f(whole)[::2].tolist()
    assert f(np.empty((0, 30))).shape == (0,)


def test_a_caller_cannot_move_the_optimum():
    f = simtune.bbob(1)
    f.x_opt[:] = 0
    assert f.x_opt.tolist() == ioh.get_problem(1, 1, 30).optimum.x.tolist()


def test_blends_are_drawn_or_weighted():
    drawn = simtune.bbob("blend", 3)
    np.testing.assert_allclose(drawn(X), ioh.problem.ManyAffine(3, 30)(X), rtol=1e-9)
    weights = [0.75 * (k == 1) + 0.25 * (k == 17) for k in range(1, 25)]
    oracle = ioh.problem.ManyAffine(drawn.x_opt.tolist(), weights, [3] * 24, 30)
    np.testing.assert_allclose(simtune.bbob({1: 3, 17: 1}, 3)(X), oracle(X), rtol=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simtune.bbob(25), "function must be from 1 to 24, not 25"),
        (lambda: simtune.bbob(1.5), "whole number"),
        (lambda: simtune.bbob("f17"), "1 to 24 or"),
        (lambda: simtune.bbob(1, instance=-1), "instance must be from 0"),
        (lambda: simtune.bbob(1, dimension=1), "dimension must be from 2 to 100"),
        (lambda: simtune.bbob({0: 1}), "each function in a blend"),
        (lambda: simtune.bbob({1: 1, 2: -1}), "no negative"),
        (lambda: simtune.bbob({}), "positive weight"),
        (lambda: simtune.bbob(1)(X.T), r"shape \(points, 30\), but its shape is \(30, 40\)"),
    ],
)
def test_a_wrong_call_names_its_cause(call, message):
    with pytest.raises(simtune.StudyError, match=message):
        call()
