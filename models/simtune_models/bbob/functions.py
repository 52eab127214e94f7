"""The 24 noiseless BBOB functions (Hansen et al. 2009) as lists of steps.

Where the report and ioh differ, as in the order of the two rotations, these follow ioh.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from simtune_models.bbob import draws
from simtune_models.bbob.draws import Array
from simtune_models.bbob.machine import Op, multiply, step
from simtune_models.bbob.terms import PEAK_STRIDE


@dataclass(frozen=True)
class Definition:
    """f(x) − f_opt is `steps` applied to z = x − x_opt, plus `penalty`·f_pen(x)."""

    x_opt: Array
    steps: list[Array]
    penalty: float = 0.0

    def moved_to(self, x_opt: Array) -> list[Array]:
        """All the steps of the same landscape with its optimum at `x_opt`."""
        penalty = [step(Op.PENALTY, x_opt - self.x_opt, self.penalty)] if self.penalty else []
        return [step(Op.START, x_opt), *self.steps, *penalty]


class Instance:
    """The random ingredients of one instance of a function."""

    def __init__(self, function: int, instance: int, n: int) -> None:
        self.n = n
        self.seed = {4: 3, 18: 17}.get(function, function) + 10_000 * instance
        self.ramp = np.arange(n) / (n - 1)

    @property
    def f_opt(self) -> float:
        ratio = draws.gaussian(1, self.seed)[0] / draws.gaussian(1, self.seed + 1)[0]
        return min(max(math.floor(1e4 * ratio + 0.5) / 100, -1000.0), 1000.0)

    @cached_property
    def x_opt(self) -> Array:
        return self.location(self.seed)

    @cached_property
    def r(self) -> Array:
        return draws.rotation(self.n, self.seed + 1_000_000)

    @cached_property
    def q(self) -> Array:
        return draws.rotation(self.n, self.seed)

    def location(self, seed: int) -> Array:
        x = 8 * np.floor(1e4 * draws.uniform(self.n, seed)) / 1e4 - 4
        return np.where(x == 0, -1e-5, x)

    def scales(self, condition: float) -> Array:
        """The diagonal of Λ."""
        return np.power(condition, self.ramp / 2)

    def scaled_q(self, condition: float) -> Array:
        """z ← Λ·Q·z"""
        return multiply(self.scales(condition)[:, None] * self.q)

    def r_scaled_q(self, condition: float) -> Array:
        """z ← R·Λ·Q·z"""
        return multiply(np.einsum("ik,kj->ij", self.r * self.scales(condition), self.q))

    def asymmetry(self, beta: float) -> Array:
        return step(Op.BREAK_SYMMETRY, beta * self.ramp)

    def squares(self, first: float = 1.0, others: float = 1.0) -> Array:
        return step(Op.SQUARES, first, np.full(self.n - 1, others))

    def rastrigin(self) -> list[Array]:
        return [self.squares(), step(Op.RIPPLES)]


_OSCILLATE = step(Op.OSCILLATE)


def _scale(factors: Array) -> Array:
    return step(Op.STRETCH, factors, factors)


def sphere(it: Instance) -> Definition:
    return Definition(it.x_opt, [it.squares()])


def ellipsoid(it: Instance) -> Definition:
    return Definition(it.x_opt, [_OSCILLATE, step(Op.SQUARES, 1e6**it.ramp)])


def rastrigin(it: Instance) -> Definition:
    steps = [_OSCILLATE, it.asymmetry(0.2), _scale(it.scales(10)), *it.rastrigin()]
    return Definition(it.x_opt, steps)


def bueche_rastrigin(it: Instance) -> Definition:
    skewed, scales = np.arange(it.n) % 2 == 0, it.scales(10)
    stretch = step(Op.STRETCH, np.where(skewed, 10 * scales, scales), scales)
    x_opt = np.where(skewed, abs(it.x_opt), it.x_opt)
    return Definition(x_opt, [_OSCILLATE, stretch, *it.rastrigin()], penalty=100)


def linear_slope(it: Instance) -> Definition:
    signs = np.sign(it.x_opt)
    return Definition(5 * signs, [step(Op.SLOPE, -signs * 10**it.ramp)])


def attractive_sector(it: Instance) -> Definition:
    stretch = step(Op.STRETCH, np.where(it.x_opt > 0, 100, 1), np.where(it.x_opt < 0, 100, 1))
    return Definition(it.x_opt, [it.r_scaled_q(10), stretch, it.squares(), step(Op.COMPRESS)])


def step_ellipsoid(it: Instance) -> Definition:
    """As in ioh, the central plateau is level. The report tilts it by up to 5e-7."""
    squares = step(Op.SQUARES, 0.1 * 100**it.ramp)
    steps = [it.scaled_q(10), step(Op.ROUND), multiply(it.r), squares]
    return Definition(it.x_opt, steps, penalty=1)


def _valley_scale(it: Instance) -> float:
    return max(1.0, math.sqrt(it.n) / 8)


def _rotated_valley(it: Instance, op: Op) -> Definition:
    scale = _valley_scale(it)
    return Definition(it.q.sum(axis=0) / (2 * scale), [multiply(scale * it.q), step(op)])


def rosenbrock(it: Instance) -> Definition:
    scale = _scale(np.full(it.n, _valley_scale(it)))
    return Definition(0.75 * it.x_opt, [scale, step(Op.ROSENBROCK)])


def rotated_rosenbrock(it: Instance) -> Definition:
    return _rotated_valley(it, Op.ROSENBROCK)


def rotated_ellipsoid(it: Instance) -> Definition:
    return Definition(it.x_opt, [multiply(it.r), *ellipsoid(it).steps])


def discus(it: Instance) -> Definition:
    return Definition(it.x_opt, [multiply(it.r), _OSCILLATE, it.squares(first=1e6)])


def bent_cigar(it: Instance) -> Definition:
    steps = [multiply(it.r), it.asymmetry(0.5), multiply(it.r), it.squares(others=1e6)]
    return Definition(it.location(it.seed + 1_000_000), steps)


def sharp_ridge(it: Instance) -> Definition:
    return Definition(it.x_opt, [it.r_scaled_q(10), step(Op.SHARP_RIDGE)])


def different_powers(it: Instance) -> Definition:
    return Definition(it.x_opt, [multiply(it.r), step(Op.DIFFERENT_POWERS, 2 + 4 * it.ramp)])


def rotated_rastrigin(it: Instance) -> Definition:
    steps = [multiply(it.r), _OSCILLATE, it.asymmetry(0.2), it.r_scaled_q(10), *it.rastrigin()]
    return Definition(it.x_opt, steps)


def weierstrass(it: Instance) -> Definition:
    steps = [multiply(it.r), _OSCILLATE, it.r_scaled_q(0.01), step(Op.WEIERSTRASS)]
    return Definition(it.x_opt, steps, penalty=10 / it.n)


def schaffer(it: Instance, condition: float = 10) -> Definition:
    steps = [multiply(it.r), it.asymmetry(0.5), it.scaled_q(condition), step(Op.SCHAFFER)]
    return Definition(it.x_opt, steps, penalty=10)


def ill_conditioned_schaffer(it: Instance) -> Definition:
    return schaffer(it, condition=1000)


def griewank_rosenbrock(it: Instance) -> Definition:
    return _rotated_valley(it, Op.GRIEWANK_ROSENBROCK)


def schwefel(it: Instance) -> Definition:
    signs = np.where(draws.uniform(it.n, it.seed) < 0.5, -1.0, 1.0)
    coupling = np.eye(it.n) + 0.25 * np.eye(it.n, k=-1)
    matrix = 200 * it.scales(10)[:, None] * coupling * signs
    return Definition(4.2096874637 / 2 * signs, [multiply(matrix), step(Op.SCHWEFEL)])


def _gallagher(it: Instance, count: int, reach: float, top_condition: float) -> Definition:
    """`count` peaks within ±`reach`. The first is the highest."""
    n = it.n
    heights = np.array([10, *np.linspace(1.1, 9.1, count - 1)])
    ranks = draws.permutation(count - 1, it.seed)
    conditions = np.array([top_condition, *1000 ** (ranks / (count - 2))])
    centres = reach * (2 * draws.uniform(count * n, it.seed).reshape(count, n) - 1)
    centres[0] *= 0.8
    rotated = np.einsum("ij,pj->pi", it.q, centres - centres[0])

    records = []
    for peak in range(count):
        axes = np.argsort(-draws.permutation(n, it.seed + 1000 * peak))
        slopes = np.sqrt(conditions[peak] ** (0.5 - it.ramp) / (2 * n))
        summands = np.column_stack([axes.view(np.float64), slopes, -slopes * rotated[peak, axes]])
        padding = np.zeros(3 * (-n % PEAK_STRIDE))
        records.append(np.concatenate([[math.log(10 / heights[peak])], summands.ravel(), padding]))
    peaks = step(Op.GALLAGHER, count, len(records[0]), records)
    return Definition(centres[0], [multiply(it.q), peaks], penalty=1)


def gallagher_101(it: Instance) -> Definition:
    return _gallagher(it, count=101, reach=5, top_condition=math.sqrt(1000))


def gallagher_21(it: Instance) -> Definition:
    return _gallagher(it, count=21, reach=4.9, top_condition=1000)


def katsuura(it: Instance) -> Definition:
    return Definition(it.x_opt, [it.r_scaled_q(100), step(Op.KATSUURA)], penalty=1)


def lunacek(it: Instance) -> Definition:
    signs = np.where(draws.gaussian(it.n, it.seed) < 0, -1.0, 1.0)
    steps = [_scale(2 * signs), step(Op.FUNNELS), it.r_scaled_q(100), step(Op.RIPPLES)]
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
