"""The one place where Python code changes a run between calls of the kernels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simtune_optimizer.arrays import Floats
from simtune_optimizer.kernels.state import STORED_FIELDS, CMAMemory

_STORED_VECTORS = ("mean", "mean_shift", "sigma_path", "covariance_path", "best_point")


class RunView:
    """One run in the kernels' memory, in the unit cube.

    The attributes are read-only views, which follow the run as it advances. Only the methods write.
    After a change to the covariance or to `cautious`, call `iteration.prepare` before the next
    generation is drawn: it derives the Cholesky factor and the learning rates.
    """

    def __init__(self, memory: CMAMemory, group: int = 0, lane: int = 0) -> None:
        groups, n = memory.groups, memory.lower.size
        self._groups, self._group, self._lane = groups, group, lane
        self._record = groups.runs[group, lane]
        self._mean = groups.mean[group, :n, lane]
        self._sigma_path = groups.sigma_path[group, :n, lane]
        self._covariance_path = groups.covariance_path[group, :n, lane]
        self._covariance = groups.covariance[group, :n, :n, lane]
        self._points = groups.points[group, :, :n, lane]

        self.dimension = n
        self.settings = _read_only(memory.settings)[0]
        self.record = _read_only(groups.runs)[group, lane]
        self.mean = _read_only(self._mean)
        self.best_point = _read_only(groups.best_point[group, :n, lane])
        self.covariance = _read_only(self._covariance)
        self.factor = _read_only(groups.factor[group, :n, :n, lane])
        self.points = _read_only(self._points)  # by slot
        self.values = _read_only(groups.values[group, :, lane])  # by slot

    def set_mean(self, mean: Floats) -> None:
        """Move the centre of the search."""
        self._mean[:] = mean

    def set_sigma(self, sigma: float) -> None:
        """Replace the step size."""
        self._record["sigma"] = sigma

    def set_covariance(self, covariance: Floats) -> None:
        """Replace the covariance. Only its upper triangle counts."""
        self._covariance[...] = covariance

    def raise_variances(self, least: Floats) -> None:
        """Raise each diagonal entry of the covariance to at least the given one."""
        i = np.arange(self.dimension)
        self._covariance[i, i] = np.maximum(self._covariance[i, i], least)

    def move_scale_into_sigma(self, scale: float) -> None:
        """Multiply the step size by `scale`, and shrink the covariance and its path to match."""
        self._covariance /= scale**2
        self._covariance_path /= scale
        self._record["sigma"] *= scale

    def shorten_sigma_path(self, factor: float) -> None:
        """Multiply the evolution path of the step size by `factor`."""
        self._sigma_path *= factor

    def set_points(self, slots: int | slice, points: Floats) -> None:
        """Replace candidates of the present generation. Their steps stay as they were drawn."""
        self._points[slots] = points

    def set_cautious(self, is_cautious: bool) -> None:
        """Choose between the textbook's learning rates, if cautious, and those of the settings."""
        self._record["cautious"] = is_cautious

    def drop_elites(self) -> None:
        """Forget the parents that would compete in the next generation."""
        self._record["elites"] = 0

    def state(self) -> dict[str, NDArray[Any]]:
        """Return a copy of the run's stored fields and arrays, by name."""
        state = {name: np.array(self._record[name]) for name, _ in STORED_FIELDS}
        state |= {name: view.copy() for name, view in self._stored_arrays().items()}
        upper = np.triu(state["covariance"])
        state["covariance"] = upper + np.triu(upper, 1).T
        return state

    def restore_fields(self, state: Mapping[str, ArrayLike]) -> None:
        """Write the fields of a `state()`. They decide which shapes `restore_arrays` expects."""
        for name, _ in STORED_FIELDS:
            self._record[name] = np.asarray(state[name]).item()

    def restore_arrays(self, state: Mapping[str, ArrayLike]) -> None:
        """Write the arrays of a `state()`, or raise ValueError if one has the wrong shape."""
        for name, view in self._stored_arrays().items():
            if np.shape(state[name]) != view.shape:
                raise ValueError(
                    f"the state's {name!r} has shape {np.shape(state[name])}, "
                    f"but this run needs {view.shape}"
                )
            view[...] = state[name]

    def _stored_arrays(self) -> dict[str, Floats]:
        """Return writable views of the arrays that are stored, without padding and unused slots."""
        groups, g, lane = self._groups, self._group, self._lane
        run, n = self._record, self.dimension
        views = {name: getattr(groups, name)[g, :n, lane] for name in _STORED_VECTORS}
        views["covariance"] = self._covariance
        offspring = slice(run["population"] if run["sampled"] else 0)
        elites = slice(run["population"], run["population"] + run["elites"])
        for prefix, slots in (("offspring", offspring), ("elite", elites)):
            views[f"{prefix}_points"] = self._points[slots]
            views[f"{prefix}_steps"] = groups.steps[g, slots, :n, lane]
        views["offspring_squared_lengths"] = groups.lengths[g, offspring, lane]
        views["offspring_values"] = groups.values[g, : run["told"], lane]
        views["elite_values"] = groups.values[g, elites, lane]
        return views


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    view = array.view()
    view.flags.writeable = False
    return view
