"""Finds the lowest point of a model within a box, and within the modelled limits."""

import functools
import math

import numpy as np
from scipy.optimize import minimize

from simtune_optimizer.arrays import Floats
from simtune_optimizer.modelling.gaussian_process import Surface
from simtune_optimizer.modelling.local_models import LocalModels

FREE_STEPS, LIMITED_STEPS = 30, 15
SLACK_COST = 100.0  # of breaking the limits by the box's half-width, against a slope of about 1
CLEARANCE = 1e-6  # in half-widths, so that rounding cannot break a limit
MOST_LIMITS = 200  # the solver sees only the nearest


class BoxProblem:
    """A surface to minimise. Its unknowns run from -1 to 1 in the box, with slopes near 1."""

    def __init__(self, surface: Surface, centre: Floats, half_widths: Floats) -> None:
        self.surface, self.centre, self.half_widths = surface, centre, half_widths
        corners = np.clip(centre[:, None] + half_widths[:, None] * [-1, 1], 0, 1)
        self.bounds = (corners - centre[:, None]) / half_widths[:, None]
        (self._level,), (slopes,) = surface(centre)
        self._unit = max(np.abs(slopes * half_widths).sum() / math.sqrt(len(centre)), 1e-12)

    def lowest(self, start: Floats, models: LocalModels, caution: float) -> Floats:
        """Descend from the unknowns `start`, keeping `caution` deviations inside each limit.

        If no point of the box keeps the limits, return the one that is nearest to doing so.
        """
        if models.barriers:
            return self._point(self._descend_within_limits(start, models, caution))
        options = {"maxiter": FREE_STEPS, "ftol": 1e-6}
        found = minimize(
            self._objective, start, method="L-BFGS-B", jac=True, bounds=self.bounds, options=options
        )
        return self._point(found.x)

    def _point(self, unknowns: Floats) -> Floats:
        return np.clip(self.centre + np.nan_to_num(unknowns) * self.half_widths, 0, 1)

    def _objective(self, unknowns: Floats) -> tuple[float, Floats]:
        (value,), (slopes,) = self.surface(self.centre + unknowns * self.half_widths)
        return (value - self._level) / self._unit, slopes * self.half_widths / self._unit

    def _descend_within_limits(self, start: Floats, models: LocalModels, caution: float) -> Floats:
        """Run SLSQP twice, as the margins depend on where it ends. A last unknown is the slack."""
        surface = models.excess_surface()
        at_centre, slopes = surface(self.centre)
        units = np.linalg.norm(slopes * self.half_widths, axis=1)
        units = np.maximum(units, 1e-3 * self.half_widths.mean())
        near = np.argsort(-at_centre / units, kind="stable")[:MOST_LIMITS]

        @functools.lru_cache(1)  # the solver asks for values and slopes in turn
        def excesses(unknowns: bytes) -> tuple[Floats, Floats]:
            values, slopes = surface(self.centre + np.frombuffer(unknowns) * self.half_widths)
            return (values / units)[near], (slopes * self.half_widths / units[:, None])[near]

        def objective(z: Floats) -> tuple[float, Floats]:
            value, slopes = self._objective(z[:-1])
            return value + SLACK_COST * z[-1], np.append(slopes, SLACK_COST)

        margins, ones = np.zeros(len(near)), np.ones((len(near), 1))
        limits = {
            "type": "ineq",
            "fun": lambda z: z[-1] - excesses(z[:-1].tobytes())[0] - margins,
            "jac": lambda z: np.hstack([-excesses(z[:-1].tobytes())[1], ones]),
        }
        z = np.append(start, max(excesses(start.tobytes())[0].max(), 0))
        bounds = np.vstack([self.bounds, [0, np.inf]])
        options = {"maxiter": LIMITED_STEPS, "ftol": 1e-6}
        for _ in range(2):
            z = minimize(
                objective, z, (), "SLSQP", True, bounds=bounds, constraints=limits, options=options
            ).x
            z, point = np.nan_to_num(z), self._point(z[:-1])
            cautious = models.excesses(point[None], caution)[0]
            margins[:] = ((cautious - surface(point)[0]) / units)[near] + CLEARANCE
        return z[:-1]
