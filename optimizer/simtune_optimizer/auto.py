"""The `auto` preset: every setting as a smooth function of the problem's sizes."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

from simtune_optimizer.config import CMAConfig

Laws = Mapping[str, Sequence[float]]

# Each setting follows a scaling law (a, b, c, d): it is its ceiling times the logistic function of
# a + b·N + c·P + d·G, where N, P and G are the logarithms of the dimension, population and
# generations over the typical ones below. benchmarks/tune_auto.py prints this table.
LAWS: Laws = {
    "parent_ratio": (3.89, 0.07, 1.04, 0.55),
    "csigma": (2.09, -1.16, 1.11, -0.22),
    "damping": (-2.38, -0.09, 0.08, 0.52),
    "c1": (-5.21, -1.09, 0.19, 0.00),
    "alpha_mu": (-2.43, 0.09, -0.06, -0.26),
    "settle": (0.07, -0.34, 0.67, -1.75),
    "finish": (-0.70, -0.12, 0.04, 0.19),
    "model_step": (0.45, -0.87, 0.38, -0.15),
    "model_shape": (-0.30, -1.32, 0.45, -0.02),
    "sigma0": (1.35, -0.26, 0.39, 0.84),
}
_CEILINGS = {
    "parent_ratio": 0.9,
    "damping": 10.0,
    "c1": 0.5,
    "alpha_mu": 20.0,
    "settle": 1.5,
    "finish": 6.0,
    "sigma0": 0.5,  # any wider, and most of a first generation would lie on the bounds
}
# For dimension, population and generations: the least, typical and most that were tuned on.
SIZES = ((2, 30, 80), (4, 30, 80), (8, 45, 200))
_MODULES = CMAConfig(
    active=True,
    mirrored=True,
    orthogonal=True,
    complementary=True,
    restart="ipop",
    ipop_factor=1,
    guarded=True,
)


def log_sizes(dimension: int, seats: int, iterations: int) -> list[float]:
    """Return N, P and G of the scaling laws, each clipped to the sizes that were tuned on."""
    population = _MODULES.population_for(seats)
    sizes = dimension, population, iterations * min(seats / population, 1)
    return [
        math.log(min(max(size, least), most) / typical)
        for size, (least, typical, most) in zip(sizes, SIZES, strict=True)
    ]


def auto(
    dimension: int, seats: int, iterations: int, laws: Laws = LAWS, *, has_start: bool = False
) -> CMAConfig:
    """Return the settings of a model-assisted CMA-ES that plans for exactly this budget."""
    logs = log_sizes(dimension, seats, iterations)
    numbers: dict[str, Any] = {}
    for name, (level, *slopes) in laws.items():
        logit = level + sum(slope * log for slope, log in zip(slopes, logs, strict=True))
        value = _CEILINGS.get(name, 1.0) / (1 + math.exp(-logit))
        # Rounded, so that the last digits of a platform's exp cannot change a run.
        numbers[name] = float(f"{value:.3g}")
    # Beyond the tuned sizes, the rank-one rate must go on falling with the covariance's size.
    numbers["c1"] *= min(SIZES[0][-1] / dimension, 1) ** 2
    if has_start:  # the law is for a random start, and a step that wide would lose a good one
        numbers["sigma0"] = min(numbers["sigma0"], _MODULES.sigma0)
    return dataclasses.replace(_MODULES, **numbers)
