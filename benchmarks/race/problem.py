"""What a problem of the race is, and the rule that sets a third of them aside."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

Array = np.ndarray
SEEDS = range(1, 8)


@dataclass(frozen=True)
class Model:
    """A simulation within its bounds.

    `simulate` returns the value to minimise, followed by any limits, which hold at or below 0.
    NaN is a failure. A noisy model's `simulate` is the truth, and the entrants see only `measure`.
    """

    lower: Array
    upper: Array
    simulate: Callable[[Array], float | Array]
    measure: Callable[[Array, np.random.Generator], float] | None = None
    published_start: Array | None = None


@dataclass(frozen=True)
class Problem:
    """A model with a budget. Its points lie in the unit cube."""

    name: str
    kind: str
    parameters: int
    limits: int
    seats: int
    iterations: int
    package: str
    load: Callable[[], Model]

    @cached_property
    def model(self) -> Model:
        model = self.load()
        if len(model.lower) != self.parameters:
            raise ValueError(f"{self.package} gives {self.name} {len(model.lower)} parameters.")
        return model

    @property
    def is_noisy(self) -> bool:
        return self.kind == "noisy"

    def truth(self, point: Array) -> Array:
        """Return the value and the limits without noise. After a failure all are NaN."""
        with np.errstate(all="ignore"):
            outputs = np.array(self.model.simulate(self._in_bounds(point)), float, ndmin=1)
        return outputs if np.isfinite(outputs).all() else np.full(1 + self.limits, np.nan)

    def observe(self, point: Array, noise: np.random.Generator) -> Array:
        """Return what an entrant sees of one simulation."""
        if self.model.measure is None:
            return self.truth(point)
        return np.array([self.model.measure(self._in_bounds(point), noise)])

    def start(self, seed: int) -> Array:
        """Draw the start that all entrants share: a point at which the simulation succeeds."""
        random, model = np.random.default_rng([seed, *self.name.encode()]), self.model
        while True:
            if model.published_start is None:
                point = random.uniform(0.1, 0.9, self.parameters)
            else:
                point = (model.published_start - model.lower) / (model.upper - model.lower)
                point = point + random.uniform(-0.01, 0.01, self.parameters)
            if self.is_noisy or np.isfinite(self.truth(point)[0]):
                return point

    def _in_bounds(self, point: Array) -> Array:
        return self.model.lower + np.clip(point, 0, 1) * (self.model.upper - self.model.lower)


def set_aside(problems: Sequence[Problem]) -> set[str]:
    """Name the held-out problems: the second of every three of a kind, by size and then name."""
    ordered = sorted(problems, key=lambda problem: (problem.parameters, problem.name))
    kinds = {problem.kind for problem in problems}
    by_kind = ([problem.name for problem in ordered if problem.kind == kind] for kind in kinds)
    return {name for names in by_kind for name in names[1::3]}
