"""The results that the models are fitted to, and their ranking."""

import numpy as np
from numpy.typing import NDArray

from simtune_optimizer.arrays import Floats, Indices
from simtune_optimizer.modelling.warping import typical_sizes
from simtune_optimizer.stateful import Stateful

MOST_POINTS = 2000  # they are stored after every batch; beyond this, the worst are forgotten
PENALTY_POINTS = 3
LARGEST_OUTPUT = 1e300  # differences between larger ones would overflow


class History(Stateful):
    """Points in the unit cube, each with its objective and its excess over every limit.

    An excess is at most 0 where the limit holds. A failure has infinite outputs.
    """

    PREFIX = "history_"
    STORED = ("points", "outputs")

    def __init__(self, dimension: int, limits: int) -> None:
        self.points: Floats = np.zeros((0, dimension))
        self.outputs: Floats = np.zeros((0, 1 + limits))

    def __len__(self) -> int:
        return len(self.points)

    def add(self, points: Floats, outputs: Floats) -> None:
        """Append results. One with an output that is not a number counts as a failure."""
        if len(self) > MOST_POINTS:
            kept = np.sort(self.ranking()[:MOST_POINTS])
            self.points, self.outputs = self.points[kept], self.outputs[kept]
        is_number = (np.abs(outputs) < LARGEST_OUTPUT).all(axis=1, keepdims=True)
        self.points = np.vstack([self.points, points])
        self.outputs = np.vstack([self.outputs, np.where(is_number, outputs, np.inf)])

    def replace(self, points: Floats, outputs: Floats) -> None:
        """Take these results in place of all earlier ones."""
        self.points, self.outputs = self.points[:0], self.outputs[:0]
        self.add(points, outputs)

    def feasible(self) -> NDArray[np.bool_]:
        """Say which results break no limit."""
        is_feasible: NDArray[np.bool_] = self.outputs[:, 1:].max(axis=1, initial=0) <= 0
        return is_feasible

    def valid(self) -> NDArray[np.bool_]:
        """Say which results tell something of the objective: those that are no failure or penalty.

        A penalty is the worst value so far, if several share it and they are not the only
        feasible ones.
        """
        values = self.outputs[:, 0]
        is_number: NDArray[np.bool_] = np.isfinite(values)
        is_worst: NDArray[np.bool_] = values == values[is_number].max(initial=-np.inf)
        others = is_number & ~is_worst
        is_shared = len(np.unique(self.points[is_worst], axis=0)) >= PENALTY_POINTS
        is_feasible = self.feasible()
        is_only_refuge = is_feasible[is_worst].any() and not is_feasible[others].any()
        return others if is_shared and others.any() and not is_only_refuge else is_number

    def ranking(self) -> Indices:
        """Sort the results' indices from the best, with the failures last."""
        is_number = np.isfinite(self.outputs[:, 0])
        succeeded = np.flatnonzero(is_number)
        return np.append(succeeded[rank(self.outputs[succeeded])], np.flatnonzero(~is_number))


def rank(outputs: Floats) -> Indices:
    """Sort the rows' indices: the feasible by objective, then the others by their excesses."""
    if not len(outputs):
        return np.zeros(0, np.int64)
    excesses = outputs[:, 1:]
    violations = np.arcsinh(np.maximum(excesses, 0) / typical_sizes(excesses)).sum(axis=1)
    return np.lexsort((outputs[:, 0], violations))
