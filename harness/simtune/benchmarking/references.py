"""What a benchmark runs on: BBOB, an ioh problem or a user's function, behind one interface."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import ioh
import numpy as np
from numpy.typing import ArrayLike, NDArray

from simtune.benchmarking.arguments import distinct_wholes, finite, whole
from simtune.benchmarking.functions import BbobChoice, BbobFunction, Floats, bbob
from simtune.core.errors import StudyError
from simtune_models.bbob import INSTANCES, Blend, batch
from simtune_optimizer.batch import Compiled, Vectorised

Integers = NDArray[np.int64]
Bounds = tuple[ArrayLike, ArrayLike]

_PAPER_DIMENSION = 30
_PAPER_INSTANCES = range(5)


@dataclass(frozen=True)
class Reference:
    """A function's instances. `errors(instance of each run)` is the objective f − f_opt."""

    name: str
    number: int  # IOHprofiler's function id; 0 where there is none
    instances: list[int]
    lower: Floats
    upper: Floats
    errors: Callable[[Integers], Compiled | Vectorised]

    @property
    def dimension(self) -> int:
        return len(self.lower)


def reference(
    function: BbobChoice | Vectorised,
    *,
    dimension: int | None = None,
    instances: Iterable[int] | None = None,
    bounds: Bounds | None = None,
    optimum: float | None = None,
) -> Reference:
    """Build a reference from the arguments of `benchmark` that have these names."""
    if not callable(function):
        _refuse("a BBOB function", bounds=bounds, optimum=optimum)
        first = bbob(function, 0, _PAPER_DIMENSION if dimension is None else dimension)
        given = _PAPER_INSTANCES if instances is None else instances
        numbers = distinct_wholes("instances", given, INSTANCES[0], INSTANCES[-1])
        if not numbers:
            raise StudyError("instances is empty")
        return _from_bbob(first, numbers)

    if isinstance(function, BbobFunction):
        _refuse("simtune.bbob(...)", instances=instances, bounds=bounds, optimum=optimum)
        found = _from_bbob(function, [function.instance])
    elif isinstance(function, ioh.problem.RealSingleObjective | ioh.problem.IntegerSingleObjective):
        _refuse("an ioh problem", instances=instances)
        found = _from_ioh(function, bounds, optimum)
    else:
        _refuse("a Python function, which is one instance", instances=instances)
        found = _from_python(function, dimension, bounds, optimum)
    if dimension not in (None, found.dimension):
        raise StudyError(f"dimension is {dimension}, but {found.name} has {found.dimension}")
    return found


def _refuse(kind: str, **arguments: object) -> None:
    """Raise if any of these arguments is set, since none applies to this kind of function."""
    for name, value in arguments.items():
        if value is not None:
            raise StudyError(f"{name} cannot be set for {kind}")


def _from_bbob(first: BbobFunction, instances: list[int]) -> Reference:
    """Build the reference for these instances of the function that `first` is an instance of."""

    def errors(instance_of_run: Integers) -> Compiled:
        return Compiled(lambda runs: batch(first.function, first.dimension, instance_of_run[runs]))

    if isinstance(first.function, Blend):
        return Reference("ManyAffine", 0, instances, first.lower, first.upper, errors)
    name = ioh.problem.BBOB.problems[first.function]
    return Reference(name, first.function, instances, first.lower, first.upper, errors)


def _from_ioh(
    problem: ioh.problem.RealSingleObjective, bounds: Bounds | None, optimum: float | None
) -> Reference:
    about = problem.meta_data
    lower, upper = _box(bounds or (problem.bounds.lb, problem.bounds.ub), about.n_variables)
    if optimum is None:
        optimum = problem.optimum.y if math.isfinite(problem.optimum.y) else 0.0
    best = finite("optimum", optimum)
    sign = -1 if about.optimization_type == ioh.OptimizationType.MAX else 1
    discrete = isinstance(problem, ioh.problem.IntegerSingleObjective)

    def errors(x: Floats) -> Floats:
        points = np.clip(np.rint(x), lower, upper).astype(int) if discrete else x
        values: Floats = np.array(problem(points.tolist()), dtype=float)
        return sign * (values - best)

    padding = 0.5 if discrete else 0.0  # gives each whole number an equal share of the range
    return Reference(
        about.name,
        about.problem_id,
        [about.instance],
        lower - padding,
        upper + padding,
        lambda _: errors,
    )


def _from_python(
    function: Vectorised, dimension: int | None, bounds: Bounds | None, optimum: float | None
) -> Reference:
    name = getattr(function, "__name__", type(function).__name__)
    if bounds is None:
        raise StudyError(f"{name} needs bounds=(lower, upper), as numbers or as lists")
    best = 0.0 if optimum is None else finite("optimum", optimum)

    def errors(x: Floats) -> Floats:
        values: Floats = np.asarray(function(x), dtype=float)
        if values.shape != (len(x),):
            raise StudyError(
                f"{name} must return one value for each row of x: it was given shape {x.shape} "
                f"and returned shape {values.shape}"
            )
        return values - best

    lower, upper = _box(bounds, dimension)
    return Reference(name, 0, [0], lower, upper, lambda _: errors)


def _box(bounds: Bounds, dimension: int | None) -> tuple[Floats, Floats]:
    """Check the bounds, and return them as two arrays with one number for each dimension."""
    shape = () if dimension is None else whole("dimension", dimension)
    try:
        lower, upper = (np.asarray(bound, dtype=float) for bound in bounds)
        lower, upper, _ = np.broadcast_arrays(lower, upper, np.empty(shape))
    except (TypeError, ValueError) as error:
        raise StudyError(
            f"bounds must be (lower, upper), each a number or one for each dimension, not {bounds}"
        ) from error
    if lower.ndim != 1 or lower.size == 0:
        raise StudyError("give dimension, or bounds as two lists with one number per dimension")
    if not (np.isfinite([lower, upper]).all() and (lower < upper).all()):
        raise StudyError(f"bounds must be finite with lower below upper, not {bounds}")
    return lower.copy(), upper.copy()
