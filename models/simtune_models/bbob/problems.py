"""Instances of BBOB functions and of MA-BBOB blends, ready for the kernel."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from simtune_models.bbob import draws, machine
from simtune_models.bbob.draws import Floats
from simtune_models.bbob.functions import FUNCTIONS, Instance
from simtune_models.bbob.machine import Op, step

DIMENSIONS = range(2, 101)
# BBOB's seeds are 10,000 times the instance, and must fit in 32 bits.
INSTANCES = range(214_749)

# The decades that each function's values span, from Vermetten et al. 2023 as used in ioh.
_DECADES = (
    *(11.0, 17.5, 12.3, 12.6, 11.5, 15.3, 12.1, 15.3, 15.2, 17.4, 13.4, 20.4),
    *(12.9, 10.4, 12.3, 10.3, 9.8, 10.6, 10.0, 14.7, 10.7, 10.8, 9.0, 12.1),
)


@dataclass(frozen=True)
class Blend:
    """MA-BBOB: a weighted mean of the 24 functions on a log scale, with one common optimum.

    `weights` has one entry for each function. Left out, each instance draws its own.
    """

    weights: tuple[float, ...] | None = None


@dataclass(frozen=True)
class Problem:
    """One instance of a function, with its program for the kernel and its optimum."""

    program: Floats
    optimum: float
    x_opt: Floats


@dataclass(frozen=True)
class Batch:
    """`kernel(data, x, out)` writes f − f_opt at x (points, n, runs) into out (points, runs).

    Both arrays must be C-contiguous and of exactly those shapes: the kernel checks nothing.
    """

    kernel: Callable[[Floats, Floats, Floats], None]
    data: Floats
    optimum: Floats


def batch(function: int | Blend, dimension: int, instances: Iterable[int]) -> Batch:
    """Build the objective for a block of runs, given the instance of each run."""
    of_run = [int(instance) for instance in instances]
    problems = {i: problem(function, dimension, i) for i in dict.fromkeys(of_run)}
    data = machine.link(of_run, {i: each.program for i, each in problems.items()})
    return Batch(machine.evaluate, data, np.array([problems[i].optimum for i in of_run]))


@lru_cache(maxsize=256)
def problem(function: int | Blend, dimension: int, instance: int) -> Problem:
    """Build one instance of a function, or raise ValueError if there is no such instance."""
    if not isinstance(function, Blend) and function not in FUNCTIONS:
        raise ValueError(f"BBOB functions are numbered 1 to 24, not {function!r}")
    for name, value, valid in (
        ("dimension", dimension, DIMENSIONS),
        ("instance", instance, INSTANCES),
    ):
        if value not in valid:
            raise ValueError(f"a BBOB {name} is from {valid[0]} to {valid[-1]}, not {value!r}")
    if isinstance(function, Blend):
        return _blended(function, dimension, instance)
    ingredients = Instance(function, instance, dimension)
    definition = FUNCTIONS[function](ingredients)
    program = np.concatenate([*definition.moved_to(definition.x_opt), step(Op.END)])
    return Problem(program, ingredients.f_opt, definition.x_opt)


def _drawn_weights(instance: int) -> Floats:
    """Draw the weights of a blend. Draws of at least 0.85 count, and the two largest always do."""
    drawn = draws.uniform(len(FUNCTIONS), 2000 + instance)
    weights = np.where(drawn >= min(0.85, np.sort(drawn)[-2]), np.maximum(drawn, 0.85), 0.0)
    return weights / float(weights.sum())


def _blended(blend: Blend, n: int, instance: int) -> Problem:
    """Build one instance of an MA-BBOB blend."""
    weights = _drawn_weights(instance) if blend.weights is None else np.array(blend.weights)
    exponents = 10 * weights / _DECADES
    x_opt = 8 * draws.uniform(n, 1000 + instance) - 4
    steps = []
    for function, exponent in zip(FUNCTIONS, exponents, strict=True):
        if exponent:
            part = FUNCTIONS[function](Instance(function, instance, n))
            steps += [*part.moved_to(x_opt), step(Op.BLEND_IN, exponent)]
    # At the optimum every part is at its floor of 1e-12.
    optimum = math.pow(10, -4 * exponents.sum() - 8)
    program = np.concatenate([*steps, step(Op.BLENDED, optimum), step(Op.END)])
    return Problem(program, optimum, x_opt)
