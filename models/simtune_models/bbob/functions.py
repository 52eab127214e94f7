"""The 24 noiseless BBOB functions (Hansen et al. 2009) as lists of steps.

Where the report and ioh differ, as in the order of the two rotations, these follow ioh.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simtune_models.bbob import draws
from simtune_models.bbob.draws import Floats
from simtune_models.bbob.machine import Op, multiply, step
from simtune_models.bbob.terms import PEAK_STRIDE


@dataclass(frozen=True)
class Definition:
    """f(x) − f_opt is `steps` applied to z = x − x_opt, plus `penalty`·f_pen(x)."""

    x_opt: Floats
    steps: list[Floats]
    penalty: float = 0.0

    def moved_to(self, x_opt: Floats) -> list[Floats]:
        """Return all the steps of the same landscape with its optimum at `x_opt`."""
        penalty = [step(Op.PENALTY, x_opt - self.x_opt, self.penalty)] if self.penalty else []
        return [step(Op.START, x_opt), *self.steps, *penalty]


class Instance:
    """The random ingredients of one instance of a function."""

    def __init__(self, function: int, instance: int, n: int) -> None:
        self.n = n
        base_seed = {4: 3, 18: 17}.get(function, function)  # f4 and f18 are variants of f3 and f17
        self.seed = base_seed + 10_000 * instance
        self.ramp = np.arange(n) / (n - 1)  # from 0 at the first coordinate to 1 at the last

    @property
    def f_opt(self) -> float:
        """The function's value at its optimum."""
        ratio = draws.gaussian(1, self.seed)[0] / draws.gaussian(1, self.seed + 1)[0]
        return min(max(math.floor(1e4 * ratio + 0.5) / 100, -1000.0), 1000.0)

    @cached_property
    def x_opt(self) -> Floats:
        return self.location(self.seed)

    @cached_property
    def r(self) -> Floats:
        """The rotation R."""
        return draws.rotation(self.n, self.seed + 1_000_000)

    @cached_property
    def q(self) -> Floats:
        """The rotation Q."""
        return draws.rotation(self.n, self.seed)

    def location(self, seed: int) -> Floats:
        """Draw an optimum in [-4, 4]^n, with no coordinate at 0."""
        x = 8 * np.floor(1e4 * draws.uniform(self.n, seed)) / 1e4 - 4
        return np.where(x == 0, -1e-5, x)

    def scales(self, condition: float) -> Floats:
        """Return the diagonal of Λ."""
        return np.power(condition, self.ramp / 2)

    def scaled_q(self, condition: float) -> Floats:
        """Return the step z ← Λ·Q·z."""
        return multiply(self.scales(condition)[:, None] * self.q)

    def r_scaled_q(self, condition: float) -> Floats:
        """Return the step z ← R·Λ·Q·z."""
        return multiply(np.einsum("ik,kj->ij", self.r * self.scales(condition), self.q))

    def asymmetry(self, beta: float) -> Floats:
        """Return the step z ← T_asy(z)."""
        return step(Op.BREAK_SYMMETRY, beta * self.ramp)

    def squares(self, first: float = 1.0, others: float = 1.0) -> Floats:
        """Return the step that adds Σ z², with one weight for z₁ and one for the others."""
        return step(Op.SQUARES, first, np.full(self.n - 1, others))

    def rastrigin(self) -> list[Floats]:
        """Return the steps that add Rastrigin's function of z."""
        return [self.squares(), step(Op.RIPPLES)]


_OSCILLATE = step(Op.OSCILLATE)


def _scale(factors: Floats) -> Floats:
    return step(Op.STRETCH, factors, factors)


def sphere(instance: Instance) -> Definition:
    return Definition(instance.x_opt, [instance.squares()])


def ellipsoid(instance: Instance) -> Definition:
    return Definition(instance.x_opt, [_OSCILLATE, step(Op.SQUARES, 1e6**instance.ramp)])


def rastrigin(instance: Instance) -> Definition:
    steps = [
        _OSCILLATE,
        instance.asymmetry(0.2),
        _scale(instance.scales(10)),
        *instance.rastrigin(),
    ]
    return Definition(instance.x_opt, steps)


def bueche_rastrigin(instance: Instance) -> Definition:
    skewed, scales = np.arange(instance.n) % 2 == 0, instance.scales(10)
    stretch = step(Op.STRETCH, np.where(skewed, 10 * scales, scales), scales)
    x_opt = np.where(skewed, abs(instance.x_opt), instance.x_opt)
    return Definition(x_opt, [_OSCILLATE, stretch, *instance.rastrigin()], penalty=100)


def linear_slope(instance: Instance) -> Definition:
    signs = np.sign(instance.x_opt)
    return Definition(5 * signs, [step(Op.SLOPE, -signs * 10**instance.ramp)])


def attractive_sector(instance: Instance) -> Definition:
    stretch = step(
        Op.STRETCH, np.where(instance.x_opt > 0, 100, 1), np.where(instance.x_opt < 0, 100, 1)
    )
    return Definition(
        instance.x_opt, [instance.r_scaled_q(10), stretch, instance.squares(), step(Op.COMPRESS)]
    )


def step_ellipsoid(instance: Instance) -> Definition:
    """Define f7, with a level central plateau as in ioh. The report tilts it by up to 5e-7."""
    squares = step(Op.SQUARES, 0.1 * 100**instance.ramp)
    steps = [instance.scaled_q(10), step(Op.ROUND), multiply(instance.r), squares]
    return Definition(instance.x_opt, steps, penalty=1)


def _valley_scale(instance: Instance) -> float:
    """Return the factor on z in Rosenbrock's function."""
    return max(1.0, math.sqrt(instance.n) / 8)


def _rotated_valley(instance: Instance, op: Op) -> Definition:
    """Define a function on Rosenbrock's rotated valley, whose term is `op`."""
    scale = _valley_scale(instance)
    return Definition(
        instance.q.sum(axis=0) / (2 * scale), [multiply(scale * instance.q), step(op)]
    )


def rosenbrock(instance: Instance) -> Definition:
    scale = _scale(np.full(instance.n, _valley_scale(instance)))
    return Definition(0.75 * instance.x_opt, [scale, step(Op.ROSENBROCK)])


def rotated_rosenbrock(instance: Instance) -> Definition:
    return _rotated_valley(instance, Op.ROSENBROCK)


def rotated_ellipsoid(instance: Instance) -> Definition:
    return Definition(instance.x_opt, [multiply(instance.r), *ellipsoid(instance).steps])


def discus(instance: Instance) -> Definition:
    return Definition(
        instance.x_opt, [multiply(instance.r), _OSCILLATE, instance.squares(first=1e6)]
    )


def bent_cigar(instance: Instance) -> Definition:
    steps = [
        multiply(instance.r),
        instance.asymmetry(0.5),
        multiply(instance.r),
        instance.squares(others=1e6),
    ]
    return Definition(instance.location(instance.seed + 1_000_000), steps)


def sharp_ridge(instance: Instance) -> Definition:
    return Definition(instance.x_opt, [instance.r_scaled_q(10), step(Op.SHARP_RIDGE)])


def different_powers(instance: Instance) -> Definition:
    return Definition(
        instance.x_opt, [multiply(instance.r), step(Op.DIFFERENT_POWERS, 2 + 4 * instance.ramp)]
    )


def rotated_rastrigin(instance: Instance) -> Definition:
    steps = [
        multiply(instance.r),
        _OSCILLATE,
        instance.asymmetry(0.2),
        instance.r_scaled_q(10),
        *instance.rastrigin(),
    ]
    return Definition(instance.x_opt, steps)


def weierstrass(instance: Instance) -> Definition:
    steps = [multiply(instance.r), _OSCILLATE, instance.r_scaled_q(0.01), step(Op.WEIERSTRASS)]
    return Definition(instance.x_opt, steps, penalty=10 / instance.n)


def schaffer(instance: Instance, condition: float = 10) -> Definition:
    steps = [
        multiply(instance.r),
        instance.asymmetry(0.5),
        instance.scaled_q(condition),
        step(Op.SCHAFFER),
    ]
    return Definition(instance.x_opt, steps, penalty=10)


def ill_conditioned_schaffer(instance: Instance) -> Definition:
    return schaffer(instance, condition=1000)


def griewank_rosenbrock(instance: Instance) -> Definition:
    return _rotated_valley(instance, Op.GRIEWANK_ROSENBROCK)


def schwefel(instance: Instance) -> Definition:
    signs = np.where(draws.uniform(instance.n, instance.seed) < 0.5, -1.0, 1.0)
    coupling = np.eye(instance.n) + 0.25 * np.eye(instance.n, k=-1)
    matrix = 200 * instance.scales(10)[:, None] * coupling * signs
    return Definition(4.2096874637 / 2 * signs, [multiply(matrix), step(Op.SCHWEFEL)])


def _gallagher(instance: Instance, count: int, reach: float, top_condition: float) -> Definition:
    """Define a function of `count` Gaussian peaks within ±`reach`. The first is the highest."""
    n = instance.n
    heights = np.array([10, *np.linspace(1.1, 9.1, count - 1)])
    ranks = draws.permutation(count - 1, instance.seed)
    conditions = np.array([top_condition, *1000 ** (ranks / (count - 2))])
    centres = reach * (2 * draws.uniform(count * n, instance.seed).reshape(count, n) - 1)
    centres[0] *= 0.8
    rotated = np.einsum("ij,pj->pi", instance.q, centres - centres[0])

    records = []
    for peak in range(count):
        axes = np.argsort(-draws.permutation(n, instance.seed + 1000 * peak))
        slopes = np.sqrt(conditions[peak] ** (0.5 - instance.ramp) / (2 * n))
        summands = np.column_stack([axes.view(np.float64), slopes, -slopes * rotated[peak, axes]])
        padding = np.zeros(3 * (-n % PEAK_STRIDE))
        records.append(np.concatenate([[math.log(10 / heights[peak])], summands.ravel(), padding]))
    peaks = step(Op.GALLAGHER, count, len(records[0]), records)
    return Definition(centres[0], [multiply(instance.q), peaks], penalty=1)


def gallagher_101(instance: Instance) -> Definition:
    return _gallagher(instance, count=101, reach=5, top_condition=math.sqrt(1000))


def gallagher_21(instance: Instance) -> Definition:
    return _gallagher(instance, count=21, reach=4.9, top_condition=1000)


def katsuura(instance: Instance) -> Definition:
    return Definition(instance.x_opt, [instance.r_scaled_q(100), step(Op.KATSUURA)], penalty=1)


def lunacek(instance: Instance) -> Definition:
    signs = np.where(draws.gaussian(instance.n, instance.seed) < 0, -1.0, 1.0)
    steps = [_scale(2 * signs), step(Op.FUNNELS), instance.r_scaled_q(100), step(Op.RIPPLES)]
    return Definition(1.25 * signs, steps, penalty=1e4)


FUNCTIONS: dict[int, Callable[[Instance], Definition]] = {
    1: sphere,
    2: ellipsoid,
    3: rastrigin,
    4: bueche_rastrigin,
    5: linear_slope,
    6: attractive_sector,
    7: step_ellipsoid,
    8: rosenbrock,
    9: rotated_rosenbrock,
    10: rotated_ellipsoid,
    11: discus,
    12: bent_cigar,
    13: sharp_ridge,
    14: different_powers,
    15: rotated_rastrigin,
    16: weierstrass,
    17: schaffer,
    18: ill_conditioned_schaffer,
    19: griewank_rosenbrock,
    20: schwefel,
    21: gallagher_101,
    22: gallagher_21,
    23: katsuura,
    24: lunacek,
}
