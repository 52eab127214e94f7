"""The `auto` preset: every setting as a smooth function of the problem's sizes."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

from simtune_optimizer.config import CMAConfig

Laws = Mapping[str, Sequence[float]]

# Each setting is its ceiling times the logistic function of a + b·N + c·P + d·G, where N, P and G
# are the logarithms of the dimension, population and generations over the typical ones below.
# benchmarks/tune_auto.py prints this table.
LAWS: Laws = {
    "parent_ratio": (2.00, 0.00, 0.50, 0.00),
    "csigma": (1.40, -0.80, 0.80, 0.00),
    "damping": (-2.50, 0.00, -0.30, 1.00),
    "alpha_mu": (-1.10, 0.00, 0.00, 0.00),
    "settle": (-0.60, -0.50, 0.80, -2.00),
    "finish": (-0.70, 0.00, 0.00, 0.50),
    "model_step": (0.30, -0.50, 0.50, 0.50),
    "model_shape": (0.00, -0.50, 0.80, 0.00),
    "sigma0": (1.50, 0.00, 0.50, 1.00),
}
_CEILINGS = {"parent_ratio": 0.9, "damping": 10.0, "alpha_mu": 20.0, "settle": 1.5, "finish": 6.0}
_CEILINGS["sigma0"] = 0.5  # wider, most of a first generation would lie on the bounds
# For dimension, population and generations: the least, typical and most that were tuned on.
SIZES = ((2, 30, 80), (4, 30, 80), (8, 45, 200))
_MODULES = CMAConfig(
    active=True, mirrored=True, orthogonal=True, complementary=True, restart="ipop", ipop_factor=1
)


def log_sizes(dimension: int, seats: int, iterations: int) -> list[float]:
    """N, P and G. Beyond the sizes that were tuned on, they stay as they are."""
    population = _MODULES.population_for(seats)
    sizes = dimension, population, iterations * min(seats / population, 1)
    return [
        math.log(min(max(size, least), most) / typical)
        for size, (least, typical, most) in zip(sizes, SIZES, strict=True)
    ]


def auto(dimension: int, seats: int, iterations: int, laws: Laws = LAWS) -> CMAConfig:
    """A model-assisted CMA-ES that plans for exactly this budget."""
    logs = log_sizes(dimension, seats, iterations)
    numbers: dict[str, Any] = {}
    for name, (level, *slopes) in laws.items():
        logit = level + sum(slope * log for slope, log in zip(slopes, logs, strict=True))
        # Rounded, so that the last digits of a platform's exp cannot change a run.
        numbers[name] = float(f"{_CEILINGS.get(name, 1.0) / (1 + math.exp(-logit)):.3g}")
    return dataclasses.replace(_MODULES, **numbers)
