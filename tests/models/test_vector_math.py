import re
from functools import cache

import numpy as np
import pytest
from numba import njit

from simtune_models import vector_math
from simtune_models.bbob import lanes
from simtune_numba import memory

RNG = np.random.default_rng(0)
SPECIAL = np.array([0.0, -0.0, 1.0, -1.0, 5e-324, 1e-310, np.inf, -np.inf, np.nan])


def magnitudes(low, high):
    return 10 ** RNG.uniform(low, high, 20_000)


def both_signs(*parts):
    return np.concatenate([*parts, *(-part for part in parts)])


ANGLES = both_signs(RNG.uniform(0, 10, 20_000), magnitudes(-20, 12), np.arange(999) * np.pi / 2)
CASES = {
    "sin": (np.sin, ANGLES),
    "cos": (np.cos, ANGLES),
    "exp": (np.exp, both_signs(RNG.uniform(0, 760, 20_000), magnitudes(-20, 5))),
    "log": (np.log, both_signs(magnitudes(-323, 308), RNG.uniform(0.5, 2, 20_000))),
    "atan": (np.arctan, both_signs(RNG.uniform(0, 4, 20_000), magnitudes(-300, 300))),
    "tanh": (np.tanh, both_signs(RNG.uniform(0, 2, 20_000), magnitudes(-20, 5))),
}


@cache
def loop_over(name):
    function = getattr(vector_math, name)

    @njit(error_model="numpy")
    def loop(out, x):
        for i in range(len(out)):
            out[i] = function(x[i])

    @njit(error_model="numpy")
    def binary_loop(out, x, y):
        for i in range(len(out)):
            out[i] = function(x[i], y[i])

    return binary_loop if name == "pow" else loop


def apply(name, *arguments):
    out = np.empty_like(arguments[0])
    loop_over(name)(out, *arguments)
    return out


def ulps(found, reference, *arguments):
    """The error against numpy in extended precision; 0 where both are the same special value."""
    with np.errstate(all="ignore"):
        exact = reference(*(argument.astype(np.longdouble) for argument in arguments))
        rounded = exact.astype(float)
        same = (found == rounded) | (np.isnan(found) & np.isnan(rounded))
        return np.where(same, 0, abs(found - exact) / np.spacing(abs(rounded)))


def exact_sin_pi_squared(x):
    return np.sin(4 * np.arctan(np.longdouble(1)) * (x - np.rint(x))) ** 2


@pytest.mark.parametrize("name", CASES)
def test_is_within_four_ulp(name):
    reference, x = CASES[name]
    x = np.concatenate([x, SPECIAL])
    assert ulps(apply(name, x), reference, x).max() <= 4


@pytest.mark.parametrize(
    ("name", "reference", "x", "bound"),
    [
        ("exp_unchecked", np.exp, both_signs(RNG.uniform(0, 708, 9999), magnitudes(-20, 2)), 4),
        ("log_unchecked", np.log, np.append(magnitudes(-307, 308), magnitudes(-1, 1)), 4),
        ("sin_pi_squared", exact_sin_pi_squared, both_signs(magnitudes(-20, 20), SPECIAL), 8),
    ],
)
def test_special_forms_are_within_their_stated_error(name, reference, x, bound):
    assert ulps(apply(name, x), reference, x).max() <= bound


@pytest.mark.parametrize("name", ["sin", "cos", "exp", "log"])
def test_a_vector_is_as_accurate_as_a_number(name):
    function, (reference, x) = getattr(vector_math, name), CASES[name]

    @njit
    def loop(x, out):
        result = lanes.stack_vectors(1)
        for start in range(0, len(x), lanes.WIDTH):
            result[0] = function(lanes.load(memory.as_numbers(x[start:])))
            for slot in range(lanes.WIDTH):
                out[start + slot] = memory.as_numbers(result)[slot]

    x = np.concatenate([SPECIAL, x])
    x = x[: len(x) - len(x) % lanes.WIDTH]
    out = np.empty_like(x)
    loop(x, out)
    assert ulps(out, reference, x).max() <= 4


def test_pow_is_within_its_stated_error():
    x = np.concatenate([magnitudes(-300, 300), magnitudes(-2, 2)])
    y = RNG.uniform(-1, 1, len(x)) * RNG.choice([1, 5, 100], len(x))
    assert (ulps(apply("pow", x, y), np.power, x, y) <= 4 + abs(y)).all()


def test_pow_of_special_values():
    x, y = (grid.ravel() for grid in np.meshgrid([0, 1, 0.5, 4, np.inf, np.nan], SPECIAL))
    assert ulps(apply("pow", x, y), np.power, x, y).max() <= 4


@pytest.mark.parametrize("name", [*CASES, "pow"])
def test_vectorises_and_matches_the_scalar_remainder(name):
    arguments = RNG.uniform(0, 9, (2 if name == "pow" else 1, 500))
    one_by_one = [apply(name, *arguments[:, i : i + 1].copy())[0] for i in range(500)]
    assert apply(name, *arguments).tolist() == one_by_one
    (code,) = loop_over(name).inspect_llvm().values()
    assert re.search(r"llvm\.fma\.v\d+f64", code)
