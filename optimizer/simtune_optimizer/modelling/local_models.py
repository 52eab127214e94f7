"""Models of the objective, of every limit and of failure, fitted to the results near one point."""

import numpy as np

from simtune_optimizer.arrays import Floats, Indices
from simtune_optimizer.modelling.gaussian_process import GaussianProcess, Surface
from simtune_optimizer.modelling.history import History, rank
from simtune_optimizer.modelling.kernel import Hyperparameters, Kernel
from simtune_optimizer.modelling.warping import Warp, excess_warps, objective_warps, unwarped

POINTS_PER_PARAMETER = 10
FEWEST_POINTS, FEWEST_NOISY_POINTS = 60, 250
MOST_POINTS = 400  # a fit costs their cube
MOST_SEPARATE_ENTRIES = 300_000  # in the limits' covariances; beyond that they share one kernel
FAILURE_MARGIN = 0.3  # on a scale from -1 for success to 1 for failure

Fits = dict[str, Hyperparameters]  # by the name of the model


class LocalModels:
    """Predicts the objective, and the excess over each limit. Failing counts as one more limit."""

    def __init__(
        self, history: History, centre: Floats, whitening: Floats, earlier: Fits, is_noisy: bool
    ) -> None:
        """Fit the results nearest to `centre` when whitened, going on from the earlier fits."""
        self.fits, valid = dict(earlier), history.valid()
        fewest = FEWEST_NOISY_POINTS if is_noisy else FEWEST_POINTS
        size = min(max(POINTS_PER_PARAMETER * len(centre), fewest), MOST_POINTS)
        distances = np.linalg.norm((history.points - centre) @ whitening, axis=1)
        by_distance = np.argsort(distances, kind="stable")
        self.rows: Indices = by_distance[valid[by_distance]][:size]  # of the history
        kernel = Kernel(history.points[self.rows], whitening, is_noisy)
        values, excesses = np.split(history.outputs[self.rows], [1], axis=1)
        self.objective = self._fit("objective", kernel, objective_warps(values))
        count = excesses.shape[1]
        groups = count if count * size**2 <= MOST_SEPARATE_ENTRIES else 1
        self.limits = [
            self._fit(f"limits {number}", kernel, excess_warps(group))
            for number, group in enumerate(np.split(excesses, groups, axis=1) if count else [])
        ]
        self.failure: GaussianProcess | None = None
        if not valid[nearest := by_distance[:size]].all():
            labels = np.where(valid[nearest], -1.0, 1.0)[:, None] + FAILURE_MARGIN
            kernel = Kernel(history.points[nearest], whitening, is_noisy=True)
            self.failure = self._fit("failure", kernel, unwarped(labels))

    @property
    def barriers(self) -> list[GaussianProcess]:
        """The models whose outputs must stay at or below 0."""
        return [*self.limits, self.failure] if self.failure else self.limits

    def smoothed_best(self) -> int:
        """Return the history's row that is best once the noise is taken out."""
        outputs = np.hstack([model.smoothed for model in (self.objective, *self.limits)])
        return int(self.rows[rank(outputs)[0]])

    def excesses(self, points: Floats, caution: float) -> Floats:
        """Predict the barriers' outputs in units of their spreads, plus `caution` deviations."""
        columns = [np.zeros((len(points), 0))]
        for model in self.barriers:
            mean, deviation = model.predict(points)
            margin = 0.0 if model is self.failure else caution * deviation  # its labels have one
            columns.append((mean + margin) / model.spread)
        return np.hstack(columns)

    def excess_surface(self) -> Surface:
        """Return `excesses` without caution, as a function with gradients."""
        surfaces = [model.mean_surface() for model in self.barriers]
        spreads = np.concatenate([model.spread for model in self.barriers])

        def surface(point: Floats) -> tuple[Floats, Floats]:
            values, gradients = zip(*(each(point) for each in surfaces), strict=True)
            return np.concatenate(values) / spreads, np.vstack(gradients) / spreads[:, None]

        return surface

    def _fit(self, name: str, kernel: Kernel, warps: list[Warp]) -> GaussianProcess:
        model = GaussianProcess(kernel, warps, self.fits.get(name))
        self.fits[name] = model.hyperparameters
        return model
