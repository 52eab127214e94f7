"""Magic Formula 5.2 tyres with relaxation and combined slip; no camber, shifts or aligning moment.

Each loop holds one elementary function at most. A long loop would wait on its chain of arctangents,
while short ones let the processor overlap successive wheels.
"""

import math

from simtune_models.braking.car import Car, Tyre
from simtune_models.braking.records import WHEELS, Floats
from simtune_models.braking.signals import clip
from simtune_models.braking.state import State
from simtune_models.jit import inline
from simtune_models.vector_math import atan, cos, exp, sin


@inline
def _magic_formula_angle(s: State) -> None:
    """Turn `curve` from Bx into atan(Bx − E(Bx − atan Bx)), where E is `curvature`."""
    for i in range(WHEELS):
        s.curve[i] -= s.curvature[i] * (s.curve[i] - atan(s.curve[i]))
    for i in range(WHEELS):
        s.curve[i] = atan(s.curve[i])


@inline
def _apply_combined_slip(
    s: State, force: Floats, own_slip: Floats, cross_slip: Floats, coefficients: tuple[float, ...]
) -> None:
    """Scale a force down for the slip at right angles to it (combined slip)."""
    b1, b2, c, e = coefficients
    for i in range(WHEELS):
        s.curve[i] = b1 / math.sqrt(1.0 + (b2 * own_slip[i]) ** 2) * cross_slip[i]
        s.curvature[i] = e
    _magic_formula_angle(s)
    for i in range(WHEELS):
        force[i] *= max(0.0, cos(c * s.curve[i]))


@inline
def _operating_load(tyre: Tyre, load: float) -> tuple[float, float]:
    """Return the load that the coefficients are taken at, and its relative excess over nominal."""
    floored = max(load, tyre.least_load)
    return floored, floored * (1.0 / tyre.nominal_load) - 1.0


@inline
def update_stiffness(s: State, car: Car) -> None:
    """Compute each tyre's longitudinal and lateral slip stiffness at its present load."""
    tyre = car.tyre
    peak = tyre.pky2 * tyre.nominal_load
    for i in range(WHEELS):
        load, dfz = _operating_load(tyre, s.load[i])
        s.stiffness_x[i] = load * (tyre.pkx1 + tyre.pkx2 * dfz) * exp(tyre.pkx3 * dfz)
        # The fraction is sin(2 atan(load / peak)).
        s.stiffness_y[i] = tyre.pky1 * tyre.nominal_load * 2.0 * load * peak / (load**2 + peak**2)


@inline
def update_slips(s: State, car: Car) -> None:
    """Relax the slips implicitly. Nothing divides by speed, so this holds down to rest."""
    tyre, step = car.tyre, car.manoeuvre.step
    for i in range(WHEELS):
        rolled = step * abs(s.hub_vx[i])
        sliding = 1.0 + (s.lagged_slip[i] * (1.0 / tyre.sliding_slip)) ** 2
        length_x = max(tyre.least_relaxation, s.stiffness_x[i] / (tyre.carcass_x * sliding))
        length_y = max(tyre.least_relaxation, s.stiffness_y[i] * (1.0 / tyre.carcass_y))
        slip_speed = tyre.radius * s.spin[i] - s.hub_vx[i]
        slip = (length_x * s.lagged_slip[i] + step * slip_speed) / (length_x + rolled)
        s.lagged_slip[i] = clip(slip, -1.0, 1.0)
        side_slip = length_y * s.lagged_side_slip[i] + step * s.hub_vy[i]
        s.lagged_side_slip[i] = side_slip / (length_y + rolled)
    for i in range(WHEELS):
        s.slip_angle[i] = atan(s.lagged_side_slip[i])
    for i in range(WHEELS):
        creep = min(1.0, abs(s.hub_vx[i]) * (1.0 / tyre.creep_speed))
        damping = tyre.creep_damping * (1.0 + cos(math.pi * creep))
        slip_speed = tyre.radius * s.spin[i] - s.hub_vx[i]
        s.slip[i] = max(-1.0, s.lagged_slip[i] + damping * slip_speed / s.stiffness_x[i])


@inline
def update_longitudinal_force(s: State, car: Car) -> None:
    """Compute each tyre's force along its wheel."""
    tyre = car.tyre
    for i in range(WHEELS):
        load, dfz = _operating_load(tyre, s.load[i])
        friction = car.corners.grip[i] * (tyre.pdx1 + tyre.pdx2 * dfz)
        s.tyre_fx[i] = friction * s.load[i]
        s.curve[i] = s.stiffness_x[i] / (tyre.pcx1 * friction * load) * s.slip[i]
        s.curvature[i] = min(1.0, tyre.pex1 + tyre.pex2 * dfz + tyre.pex3 * dfz**2)
    _magic_formula_angle(s)
    for i in range(WHEELS):
        s.tyre_fx[i] *= sin(tyre.pcx1 * s.curve[i])
    _apply_combined_slip(
        s, s.tyre_fx, s.slip, s.slip_angle, (tyre.rbx1, tyre.rbx2, tyre.rcx1, tyre.rex1)
    )


@inline
def update_lateral_force(s: State, car: Car) -> None:
    """Compute each tyre's force across its wheel."""
    tyre = car.tyre
    for i in range(WHEELS):
        load, dfz = _operating_load(tyre, s.load[i])
        friction = car.corners.grip[i] * (tyre.pdy1 + tyre.pdy2 * dfz)
        s.tyre_fy[i] = -friction * s.load[i]
        s.curve[i] = s.stiffness_y[i] / (tyre.pcy1 * friction * load) * s.slip_angle[i]
        s.curvature[i] = tyre.pey1
    _magic_formula_angle(s)
    for i in range(WHEELS):
        s.tyre_fy[i] *= sin(tyre.pcy1 * s.curve[i])
    _apply_combined_slip(
        s, s.tyre_fy, s.slip_angle, s.slip, (tyre.rby1, tyre.rby2, tyre.rcy1, tyre.rey1)
    )
