"""BBOB functions and their blends as plain Python callables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simtune.benchmarking.arguments import finite, whole
from simtune.core.errors import StudyError
from simtune_models.bbob import DIMENSIONS, FUNCTIONS, INSTANCES, Blend, batch, problem

Floats = NDArray[np.float64]
BbobChoice = int | Literal["blend"] | Mapping[int, float]

HALF_WIDTH = 5.0


@dataclass(frozen=True)
class BbobFunction:
    """One instance of a function. `optimum` is its least value, which it takes at `x_opt`."""

    function: int | Blend
    instance: int
    dimension: int

    @property
    def optimum(self) -> float:
        return problem(self.function, self.dimension, self.instance).optimum

    @property
    def x_opt(self) -> Floats:
        return problem(self.function, self.dimension, self.instance).x_opt.copy()

    @property
    def lower(self) -> Floats:
        return np.full(self.dimension, -HALF_WIDTH)

    @property
    def upper(self) -> Floats:
        return np.full(self.dimension, HALF_WIDTH)

    def __call__(self, x: ArrayLike) -> Floats:
        """Return one value for each row of x (m, n), or a single value for x (n,)."""
        points = np.array(x, dtype=float, order="C")
        if points.shape[-1:] != (self.dimension,):
            raise StudyError(
                f"x must have shape (points, {self.dimension}), but its shape is {points.shape}"
            )
        compiled = batch(self.function, self.dimension, [self.instance])
        errors = np.empty(points.shape[:-1])
        compiled.kernel(compiled.data, points.reshape(-1, self.dimension, 1), errors.reshape(-1, 1))
        return errors + self.optimum


def bbob(function: BbobChoice, instance: int = 1, dimension: int = 30) -> BbobFunction:
    """Return a BBOB function on [-5, 5]ⁿ.

    `function` is a number from 1 to 24, "blend" for the MA-BBOB blend that the instance draws, or
    the weights of a blend, such as {1: 0.7, 17: 0.3}.
    """
    return BbobFunction(
        _parse_function(function),
        whole("instance", instance, INSTANCES[0], INSTANCES[-1]),
        whole("a BBOB function's dimension", dimension, DIMENSIONS[0], DIMENSIONS[-1]),
    )


def _parse_function(function: BbobChoice) -> int | Blend:
    """Check the `function` argument of `bbob`, and return it as a number or a blend."""
    if isinstance(function, str):
        if function != "blend":
            raise StudyError(f'function must be a number from 1 to 24 or "blend", not {function!r}')
        return Blend()
    if not isinstance(function, Mapping):
        return whole("function", function, 1, len(FUNCTIONS))
    weights = [0.0] * len(FUNCTIONS)
    for number, weight in function.items():
        index = whole("each function in a blend", number, 1, len(FUNCTIONS)) - 1
        weights[index] = finite(f"the weight of function {number}", weight)
    if min(weights) < 0 or max(weights) == 0:
        raise StudyError(f"a blend needs a positive weight and no negative one, not {function}")
    return Blend(tuple(weight / sum(weights) for weight in weights))
