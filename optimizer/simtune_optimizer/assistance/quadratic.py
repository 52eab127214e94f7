"""A quadratic function, and where it is lowest within a radius and a box."""

from typing import NamedTuple

import numpy as np

from simtune_optimizer.arrays import Floats

_DAMPINGS = np.concatenate([[0.0], np.logspace(-6, 0, 60)])
_BOUND_PASSES = 5
_FLATTEST = 0.025  # of the median curvature: anything less is not known well enough


class Frame(NamedTuple):
    """Coordinates z in which the search distribution is round: x = centre + z @ axes."""

    centre: Floats
    axes: Floats
    inverse: Floats


class Quadratic:
    """The function z @ gradient + z @ hessian @ z / 2, in the coordinates of a frame."""

    def __init__(self, frame: Frame, gradient: Floats, hessian: Floats) -> None:
        self.frame, self.gradient, self.hessian = frame, gradient, hessian
        self.curvatures, self.directions = np.linalg.eigh(hessian)
        # The least that must be added to every curvature for there to be one lowest point.
        self.convex_damping = max(-self.curvatures[0], 0.0) + 1e-10 * np.abs(self.curvatures).max()

    def minimum(self, radius: float) -> Floats:
        """Return the lowest point of the unit cube with |z| of about `radius` at most."""
        centre, axes, inverse = self.frame
        # Levenberg-Marquardt: the least damping that keeps the step within the radius.
        dampings = self.convex_damping + np.linalg.norm(self.gradient) / radius * _DAMPINGS
        steps = -(self.gradient @ self.directions) / (self.curvatures + dampings[:, None])
        least = np.argmax(np.linalg.norm(steps, axis=1) <= 1.001 * radius)
        x: Floats = centre + self.directions @ steps[least] @ axes

        # Hold the coordinates that left the cube at their bounds, and solve for the others.
        damped = self.hessian + dampings[least] * np.eye(len(x))
        held = np.zeros(len(x), bool)
        for _ in range(_BOUND_PASSES):
            outside = (x < 0) | (x > 1)
            held |= outside
            x = np.clip(x, 0, 1)
            if held.all() or not outside.any():
                break
            free = inverse[~held]
            slope = free @ (self.gradient + damped @ ((x - centre) @ inverse))
            x[~held] -= np.linalg.lstsq(free @ damped @ free.T, slope)[0]
        return np.clip(x, 0, 1)

    def stretch(self, rate: float) -> Floats:
        """Return a matrix of determinant 1 that, at a rate of 1, makes all curvatures equal."""
        sizes = np.abs(self.curvatures)
        logs = np.log(np.maximum(sizes, _FLATTEST * np.median(sizes) + 1e-12 * sizes.max()))
        scales = np.exp(-0.5 * rate * (logs - logs.mean()))
        stretch: Floats = (self.directions * scales).T
        return stretch
