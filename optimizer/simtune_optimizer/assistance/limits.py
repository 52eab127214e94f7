"""Linear models of limits, and the lowest point of a quadratic that keeps to them."""

from collections import defaultdict

import numpy as np
from scipy.optimize import nnls

from simtune_optimizer.arrays import Floats
from simtune_optimizer.assistance.quadratic import Frame, Quadratic

CLEARANCE = 1e-11  # in box widths, so that rounding cannot leave a point beyond a limit
_DAMPINGS = (1.0, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-6)  # of one that surely keeps within the radius
_CONSTANT = 1e-11  # an excess that varies less than this shows no direction
_LARGEST_EXCESS = 1e100


def fit_planes(points: Floats, excesses: Floats, frame: Frame) -> Floats:
    """Fit a plane to each column of excesses, in which infinity is unknown.

    A point z of the frame keeps to a plane if plane @ (1, z) <= 0. Each plane is moved inwards by
    its misfit, which allows for curvature and noise.
    """
    planes = [np.zeros((0, points.shape[1] + 1))]
    is_known = np.abs(excesses) < _LARGEST_EXCESS
    alike = defaultdict(list)  # columns that are known at the same points share one fit
    for column, known in enumerate(is_known.T):
        if known.sum() > points.shape[1] and np.ptp(excesses[known, column]) > _CONSTANT:
            alike[known.tobytes()].append(column)
    for columns in alike.values():
        known = is_known[:, columns[0]]
        planes.append(_fit(points[known], excesses[known][:, columns], frame))
    return np.vstack(planes)


def _fit(points: Floats, excesses: Floats, frame: Frame) -> Floats:
    """Fit a plane to each column by weighted least squares, and move it inwards by its misfit."""
    z = (points - frame.centre) @ frame.inverse
    weights = 1 / (1 + (z * z).sum(axis=1, keepdims=True)) ** 2  # a limit is flat only nearby
    design, targets = np.column_stack([weights, weights * z]), weights * excesses
    planes: Floats = np.linalg.lstsq(design, targets)[0]
    misfits = np.linalg.norm(design @ planes - targets, axis=0) / np.linalg.norm(weights)
    planes[0] += misfits + CLEARANCE * np.linalg.norm(frame.inverse @ planes[1:], axis=0)
    return planes.T


def minimum_within(model: Quadratic, planes: Floats, radius: float) -> Floats:
    """Return the model's lowest point within the cube, the planes and about the radius.

    The result is empty if there is no such point.
    """
    centre, axes, _ = model.frame
    normals = np.vstack([planes[:, 1:], axes.T, -axes.T]) @ model.directions
    slack = np.concatenate([-planes[:, 0], 1 - centre, centre])
    near = slack < radius * np.linalg.norm(normals, axis=1)
    gradient, best = model.gradient @ model.directions, np.zeros(0)
    for share in _DAMPINGS:
        damping = model.convex_damping + share * np.linalg.norm(gradient) / radius
        step = _solve(gradient, model.curvatures + damping, normals[near], slack[near])
        if step is None or not np.linalg.norm(step) <= 1.001 * radius:
            break
        best = np.clip(centre + model.directions @ step @ axes, 0, 1)
    return best


def _solve(gradient: Floats, curvatures: Floats, normals: Floats, slack: Floats) -> Floats | None:
    """Minimise a convex quadratic subject to normals @ step <= room. Return None on failure.

    It is solved as a problem of least distance from the unconstrained minimum.
    """
    free, roots = -gradient / curvatures, np.sqrt(curvatures)
    rows = normals / roots
    lengths = np.linalg.norm(rows, axis=1)
    beyond = (normals @ free - slack) / lengths
    if not np.isfinite(beyond).all():
        return None
    if (unit := beyond.max(initial=0)) == 0:
        return free
    system = np.vstack([-rows.T / lengths, beyond / unit])
    target = np.append(np.zeros(len(free)), 1.0)
    try:
        residual = system @ nnls(system, target)[0] - target
    except RuntimeError:  # it did not converge
        return None
    step: Floats = free - unit * residual[:-1] / residual[-1] / roots
    return step if residual[-1] < -1e-12 else None
