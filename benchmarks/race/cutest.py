"""Large problems with limits, from the CUTEst collection in optiprofiler.

The package takes 5 to 15 ms a point, which would be most of a round. These problems have simple
forms, so their coefficients are read from its derivatives, and the result is checked against it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.race.problem import Array, Model

Outputs = Callable[[Array], Array]


def positioning() -> Model:
    """Load OPTPRLOC, which places a new product in a market."""
    problem = _load("OPTPRLOC")
    return Model(problem.xl, problem.xu, _checked(_quadratic(problem), problem))


def hanging_net() -> Model:
    """Load HANGING, a net of 6 by 6 knots. We let each free coordinate move by 6 either way."""
    problem = _load("HANGING", 6, 6)
    outputs, is_free = _checked(_quadratic(problem), problem), problem.xl < problem.xu
    start = problem.x0[is_free]

    def simulate(x: Array) -> Array:
        knots = problem.x0.copy()
        knots[is_free] = x
        return outputs(knots)

    return Model(start - 6, start + 6, simulate, published_start=start)


def svanberg() -> Model:
    """Load SVANBERG, a structure's weight. Each output is c + Σ a / (1 + x) + b / (1 - x)."""
    problem = _load("SVANBERG", 100)
    zero = np.zeros(problem.n)
    # The slopes are b - a at 0, and 4 b - 4 a / 9 at 1/2.
    at_zero, at_half = _slopes(problem, zero), _slopes(problem, zero + 0.5)
    a = (at_half - 4 * at_zero) * 9 / 32
    b = a + at_zero
    c = _outputs(problem, zero) - (a + b).sum(axis=1)
    simulate = _checked(lambda x: c + a @ (1 / (1 + x)) + b @ (1 / (1 - x)), problem)
    return Model(problem.xl, problem.xu, simulate, published_start=problem.x0)


def _load(name: str, *sizes: int) -> Any:
    from optiprofiler.problem_libs.s2mpj.s2mpj_tools import s2mpj_load

    return s2mpj_load(name, *sizes)


def _outputs(problem: Any, x: Array) -> Array:
    return np.r_[problem.fun(x), problem.cub(x), problem.aub @ x - problem.bub]


def _slopes(problem: Any, x: Array) -> Array:
    return np.vstack([problem.grad(x), problem.jcub(x), problem.aub])


def _quadratic(problem: Any) -> Outputs:
    zero = np.zeros(problem.n)
    levels, slopes = _outputs(problem, zero), _slopes(problem, zero)
    linear_limits = np.zeros((len(problem.bub), problem.n, problem.n))
    curvatures = np.array([problem.hess(zero), *problem.hcub(zero), *linear_limits])
    return lambda x: levels + (slopes + curvatures @ x / 2) @ x


def _checked(quick: Outputs, problem: Any) -> Outputs:
    for step in np.random.default_rng(0).uniform(-0.7, 0.7, (3, problem.n)):
        x = problem.x0 + step
        np.testing.assert_allclose(quick(x), _outputs(problem, x), rtol=1e-9, atol=1e-9)
    return quick
