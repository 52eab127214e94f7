"""Converts between positions in the optimiser's box and parameter values that may be simulated."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from simtune.study.parameters import Parameter
from simtune.study.study import Study

Floats = NDArray[np.float64]

MOST_REFLECTIONS = 200
SOFTNESS = 0.1  # of a range: a point much less than this beyond a limit lands almost on it
CLEARANCE = 1e-12  # so that rounding cannot leave it beyond
SOLVER_TOLERANCE = 1e-5
NEGLIGIBLE = 1e-15  # of a range


class Space:
    """The box that an optimiser searches, and the constraints on sums of parameters.

    A position has one coordinate for each free parameter, on that parameter's axis.
    """

    def __init__(self, study: Study) -> None:
        self.free, self.baseline = study.free, study.baseline
        self.lower = [p.to_axis(p.lower) for p in self.free.values()]
        self.upper = [p.to_axis(p.upper) for p in self.free.values()]
        self.sums = [each for each in study.constraints.values() if each.parameters]
        self._region = _Region(study) if self.sums else None

    def position(self, values: Mapping[str, float]) -> list[float]:
        """Return the position that stands for these values."""
        return [p.to_axis(values[name]) for name, p in self.free.items()]

    def values(self, position: Sequence[float]) -> dict[str, float]:
        """Return every parameter's value: within its bounds, on its steps, and keeping the sums."""
        return self.allowed(self.unmoved(position))

    def unmoved(self, position: Sequence[float]) -> dict[str, float]:
        """Return every parameter's value: within its bounds and on its steps, ignoring the sums."""
        pairs = zip(self.free.items(), position, strict=True)
        return self.baseline | {name: p.from_axis(x) for (name, p), x in pairs}

    def allowed(self, given: Mapping[str, float]) -> dict[str, float]:
        """Complete the given values with the defaults, and move them if they break a sum."""
        values = self.baseline | dict(given)
        if self._region is None or self.allows(values):
            return values
        reflected = values | self._region.reflect(values)
        if self.allows(reflected):
            return reflected
        nearest = values | self._region.nearest(reflected)
        return nearest if self.allows(nearest) else self.baseline

    def allows(self, values: Mapping[str, float]) -> bool:
        """Say whether the values keep every constraint on a sum of parameters."""
        return all(constraint.allows(values) for constraint in self.sums)

    def neighbours(self, values: Mapping[str, float]) -> Iterator[dict[str, float]]:
        """Yield the allowed points that lie one step away in one parameter."""
        for name, p in self.free.items():
            for step in (-p.spacing, p.spacing) if p.spacing else ():
                moved = {**values, name: p.nearest(values[name] + step)}
                if self.allows(moved):
                    yield moved

    def resolution(self, position: Sequence[float]) -> list[float]:
        """Return the length of one step on each axis around this position; 0 if it has no steps."""
        return [_step_length(p, x) for p, x in zip(self.free.values(), position, strict=True)]


def _step_length(parameter: Parameter, position: float) -> float:
    if parameter.spacing is None or parameter.scale == "linear":
        return parameter.spacing or 0.0
    # On a log axis steps shorten toward the top. Whole octaves keep this from changing often.
    value = max(2.0 ** math.floor(position / math.log(2)), parameter.lower)
    return math.log1p(parameter.spacing / value)


class _Region:
    """The linear constraints, over the free parameters in them, each scaled to [0, 1]."""

    def __init__(self, study: Study) -> None:
        sums = [each for each in study.constraints.values() if each.parameters]
        tied = {
            name: parameter
            for name, parameter in study.free.items()
            if any(each.parameters.get(name) for each in sums)
        }
        self.parameters = tied
        self.origin = np.array([p.lower for p in tied.values()])
        self.width = np.array([p.upper for p in tied.values()]) - self.origin
        corner = study.baseline | {name: p.lower for name, p in tied.items()}
        # A row of unit length for each constraint. The first ones are the parameters' own bounds.
        rows = list(np.eye(len(tied)))
        limits = [np.array([0.0, 1.0])] * len(tied)
        for constraint in sums:
            row = self.width * [constraint.parameters.get(name, 0.0) for name in tied]
            if length := np.linalg.norm(row):
                rows.append(row / length)
                limits.append((np.array(constraint.limits()) - constraint.total(corner)) / length)
        self.rows = np.array(rows)
        self.lowest, self.highest = np.reshape(limits, (-1, 2)).T

    def reflect(self, values: Mapping[str, float]) -> dict[str, float]:
        """Mirror at each broken limit in turn.

        Merely moving onto the limit would make a plateau beyond it, on which a search can stay.
        A sharp mirror would make a kink, at which it converges slowly, so this one is rounded.
        """
        x = self._scaled(values)
        for _ in range(MOST_REFLECTIONS):
            totals = (self.rows * x).sum(axis=1)
            beyond = totals - np.clip(totals, self.lowest, self.highest)
            worst = int(np.abs(beyond).argmax())
            if (depth := abs(beyond[worst])) <= NEGLIGIBLE:
                break
            room = self.highest[worst] - self.lowest[worst]  # 0 for an equation
            inward = min(depth**2 / (depth + SOFTNESS) + CLEARANCE, room)
            x = x - math.copysign(depth + inward, beyond[worst]) * self.rows[worst]
        return self._values(x)

    def nearest(self, values: Mapping[str, float]) -> dict[str, float]:
        """Find the allowed point at the least sum of distances, for when steps spoil `reflect`."""
        from scipy.optimize import Bounds, LinearConstraint, milp

        x, count = self._scaled(values), len(self.parameters)
        spacing = np.array([p.spacing or 0.0 for p in self.parameters.values()])
        # The unknowns: each parameter, counted in its steps, and then its distance from x.
        unit, eye = np.where(spacing > 0, spacing / self.width, 1.0), np.eye(count)
        # The solver may overstep a limit by a little, so those on stepless values move in.
        can_creep = (self.rows[:, spacing == 0] != 0).any(axis=1)
        inset = can_creep * np.minimum(SOLVER_TOLERANCE, (self.highest - self.lowest) / 2)
        limits = self.lowest + inset, self.highest - inset
        solution = milp(
            np.repeat([0.0, 1.0], count),
            integrality=np.append(spacing > 0, np.zeros(count)),
            bounds=Bounds(0, np.inf),
            constraints=[
                LinearConstraint(np.hstack([self.rows * unit, 0 * self.rows]), *limits),
                LinearConstraint(np.hstack([eye * unit, -eye]), ub=x),
                LinearConstraint(np.hstack([eye * unit, eye]), lb=x),
            ],
            options={"node_limit": 1000},
        )
        return self._values(x if solution.x is None else solution.x[:count] * unit)

    def _scaled(self, values: Mapping[str, float]) -> Floats:
        unscaled = np.array([values[name] for name in self.parameters])
        scaled: Floats = (unscaled - self.origin) / self.width
        return scaled

    def _values(self, x: Floats) -> dict[str, float]:
        pairs = zip(self.parameters.items(), (self.origin + x * self.width).tolist(), strict=True)
        return {name: p.nearest(value) for (name, p), value in pairs}
