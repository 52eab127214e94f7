"""Linear models of limits, and the lowest point of a quadratic that keeps to them."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from simtune_optimizer.assistance.quadratic import Frame, Quadratic
from simtune_optimizer.engine.state import Floats

_DAMPINGS = (1.0, 0.3, 0.1, 0.03, 0.01, 1e-3, 1e-6)  # of one that surely keeps within the radius
_CLEARANCE = 1e-9  # in box widths, so that rounding cannot leave a point beyond a limit
_CONSTANT = 1e-11  # an excess that varies less than this shows no direction
_BACK = 1.0


class Planes(NamedTuple):
    """The points z of a frame with normals @ z <= room."""

    normals: Floats
    room: Floats


def fit_planes(points: Floats, excesses: Floats, frame: Frame) -> Planes:
    """Fit a plane to each column of excesses, and move it inwards by its misfit. NaN is unknown."""
    z = (points - frame.centre) @ frame.inverse
    weights = 1 / (1 + (z * z).sum(axis=1)) ** 2  # a curved limit is flat only nearby
    design = np.column_stack([np.ones(len(z)), z]) * weights[:, None]
    normals, room = [], []
    for excess in excesses.T:
        known = np.isfinite(excess)
        if known.sum() < design.shape[1] or np.ptp(excess[known]) < _CONSTANT:
            continue
        target = (excess * weights)[known]
        plane = np.linalg.lstsq(design[known], target)[0]
        misfit = np.linalg.norm(design[known] @ plane - target) / np.linalg.norm(weights[known])
        clearance = _CLEARANCE * np.linalg.norm(frame.inverse @ plane[1:])
        normals.append(plane[1:])
        room.append(-plane[0] - _BACK * misfit - clearance)
    return Planes(np.reshape(normals, (-1, z.shape[1])), np.array(room))


def minimum_within(model: Quadratic, planes: Planes, radius: float) -> Floats | None:
    """The lowest point of the unit cube within the planes and about the radius, if any."""
    centre, axes, _ = model.frame
    normals = np.vstack([planes.normals, axes.T, -axes.T]) @ model.directions
    room = np.concatenate([planes.room, 1 - centre, centre])
    near = room < radius * np.linalg.norm(normals, axis=1)
    gradient, best = model.gradient @ model.directions, None
    for share in _DAMPINGS:
        damping = model.convex_damping + share * np.linalg.norm(gradient) / radius
        step = _solve(gradient, model.curvatures + damping, normals[near], room[near])
        if step is None or not np.linalg.norm(step) <= 1.001 * radius:
            break
        best = step
    return None if best is None else np.clip(centre + model.directions @ best @ axes, 0, 1)


def _solve(gradient: Floats, curvatures: Floats, normals: Floats, room: Floats) -> Floats | None:
    """A convex quadratic programme, as one of least distance (Lawson and Hanson 1974, ch. 23)."""
    free, roots = -gradient / curvatures, np.sqrt(curvatures)
    rows = normals / roots
    lengths = np.linalg.norm(rows, axis=1)
    beyond = (normals @ free - room) / lengths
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
