"""Noise and failures that we add to a third party's model."""

from dataclasses import replace

import numpy as np

from benchmarks.race.problem import Array, Model

NOISE = 0.1
FAILING_SHARE = 0.3


def with_noise(model: Model) -> Model:
    """Multiply each result by a log-normal factor of about ±10%."""

    def measure(x: Array, noise: np.random.Generator) -> float:
        return model.simulate(x) * noise.lognormal(0, NOISE)

    return replace(model, measure=measure)


def with_hidden_limits(model: Model) -> Model:
    """Fail wherever a limit is broken, which puts the optimum on the edge of failure."""

    def simulate(x: Array) -> float:
        value, *limits = model.simulate(x)
        return value if max(limits) <= 0 else np.nan

    return replace(model, simulate=simulate)


def with_failing_bands(model: Model) -> Model:
    """Fail in parallel, oblique bands, half a range apart, that cover 30% of the box."""
    normal = np.cos(np.arange(len(model.lower)))
    normal /= np.linalg.norm(normal)

    def simulate(x: Array) -> float | Array:
        across = 2 * normal @ ((x - model.lower) / (model.upper - model.lower))
        return np.nan if across % 1 < FAILING_SHARE else model.simulate(x)

    return replace(model, simulate=simulate)
