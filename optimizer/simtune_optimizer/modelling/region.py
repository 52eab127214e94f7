"""The trust region: where the models are believed, and how that follows from their results."""

import math

import numpy as np

from simtune_optimizer.arrays import Floats
from simtune_optimizer.modelling.kernel import symmetric_power
from simtune_optimizer.modelling.local_models import LocalModels
from simtune_optimizer.stateful import Stateful

SMALLEST_RADIUS, LARGEST_RADIUS = 1e-7, 0.5
RADII_PER_STEP = 2.5  # after a success the radius tends to this many times the winning step
SUCCESS_FACTORS = (0.9, 1.3)  # the least and the most by which one success changes the radius
# For as many candidates in vain as there are parameters: at the budget's start, and at its end.
FAILURE_FACTORS = (0.88, 0.45)
NOISE_FACTOR = 1.1  # where noise hides the differences within the region
CLEAR_SIGNAL = 3.0  # in standard deviations of the noise
SHAPE_RATE, SHAPE_MEMORY = 0.22, 0.95
LONGEST_AXIS = 1e4  # as a multiple of the shortest


class Region(Stateful):
    """An ellipsoid around the best point. Its shape has the determinant 1."""

    PREFIX = "region_"
    STORED = ("centre", "radius", "whitening")

    def __init__(self, centre: Floats, radius: float) -> None:
        self.centre, self.radius = centre, min(radius, LARGEST_RADIUS)
        self.whitening: Floats = np.eye(len(centre))  # turns the ellipsoid into a ball

    @property
    def axes(self) -> Floats:
        """The matrix that turns a ball into the ellipsoid."""
        return np.asarray(np.linalg.inv(self.whitening), float)

    def lengths(self, steps: Floats) -> Floats:
        """Return the root mean square of each step's whitened coordinates."""
        lengths: Floats = np.sqrt(np.square(steps @ self.whitening).mean(axis=-1))
        return lengths

    def move_to(
        self, best: Floats, tried: Floats, models: LocalModels, is_noisy: bool, spent: float
    ) -> None:
        """Centre on the best point, and resize by how the candidates that were `tried` fared."""
        step = float(self.lengths(best - self.centre))
        if (tried == best).all(axis=1).any():
            factor = float(
                np.clip(math.sqrt(RADII_PER_STEP * step / self.radius), *SUCCESS_FACTORS)
            )
        elif step and not is_noisy:  # another search has found it, and may have gone far
            factor = max(step / self.radius, 1.0)
        else:
            factor = float(np.interp(spent, [0, 1], FAILURE_FACTORS)) ** self.weight(len(tried))
        if is_noisy and factor < 1 and _is_hidden_by_noise(best, tried, models):
            factor = NOISE_FACTOR ** self.weight(len(tried))
        self.radius = min(max(self.radius * factor, SMALLEST_RADIUS), LARGEST_RADIUS)
        self.centre = best

    def reshape(self, models: LocalModels, new_results: int) -> None:
        """Grow along the directions in which the models change slowly, and forget a little."""
        axes, n = self.axes, len(self.centre)
        fitted = (models.objective, *models.barriers)
        metrics = [axes @ model.hyperparameters.metric @ axes for model in fitted]
        metric = sum(each / math.exp(np.linalg.slogdet(each)[1] / n) for each in metrics)
        rate = SHAPE_RATE * math.sqrt(min(new_results / n, 1))
        whitening = self.whitening @ symmetric_power(np.asarray(metric), rate / 2)
        directions, scales, _ = np.linalg.svd(whitening)
        scales = np.minimum(scales, LONGEST_AXIS * scales[-1]) ** SHAPE_MEMORY
        self.whitening = (directions * scales / np.exp(np.log(scales).mean())) @ directions.T

    def weight(self, results: int) -> float:
        """Say how much so many results count as evidence, from 0 to 1."""
        return math.sqrt(min(results / max(len(self.centre), 4), 1))


def _is_hidden_by_noise(best: Floats, tried: Floats, models: LocalModels) -> bool:
    """Say whether the candidates differ from the best point by too little to measure."""
    means = models.objective.predict(np.vstack([best, tried]))[0][:, 0]
    signal = math.sqrt(np.square(means[1:] - means[0]).mean())
    return signal < CLEAR_SIGNAL * float(models.objective.noise[0])
