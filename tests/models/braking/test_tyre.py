"""The tyre against commonroad-vehicle-models, whose Magic Formula has the same coefficients."""

import numpy as np
import pytest
from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
from vehiclemodels.utils import tire_model

from tests.models.braking.rig import car_with, tyre_forces

NOMINAL = 3928.5


def test_the_braking_curve_at_nominal_load():
    fx, fy = tyre_forces(car_with(1.0), NOMINAL, -np.array([0.02, 0.05, 0.1, 0.15, 0.3, 1.0]))
    assert -fx / NOMINAL == pytest.approx(
        [0.4250, 0.8662, 1.1324, 1.1739, 1.0930, 0.8422], abs=5e-5
    )
    assert not fy.any()


def test_friction_falls_with_load():
    fx, _ = tyre_forces(car_with(1.0), [2000.0, 6000.0], -0.1)
    assert fx == pytest.approx([-2336.4, -6418.8], abs=0.05)


def test_side_slip_weakens_braking():
    fx, _ = tyre_forces(car_with(1.0), NOMINAL, -0.1, [0.0, 0.05])
    assert fx[1] / fx[0] == pytest.approx(0.8986, abs=5e-5)


def test_a_lifted_tyre_carries_no_force():
    assert tyre_forces(car_with(1.0), 0.0, -0.1, 0.05) == ([0.0], [0.0])


def test_combined_slip_agrees_with_commonroad():
    theirs = parameters_vehicle2().tire
    for shift in ("p_hx1", "p_vx1", "r_hx1", "r_hy1", "r_by3", "r_vy1"):
        setattr(theirs, shift, 0.0)
    theirs.p_ky1 *= np.sin(2 * np.arctan(1 / 2.0012))  # it leaves out this load factor

    rng = np.random.default_rng(0)
    slips, angles = rng.uniform(-1, 0.1, 40), rng.uniform(-0.2, 0.2, 40)
    ours = np.transpose(tyre_forces(car_with(1.0), NOMINAL, slips, angles))
    for slip, angle, forces in zip(slips, angles, ours, strict=True):
        fx = tire_model.formula_longitudinal(-slip, 0, NOMINAL, theirs)
        fy, friction = tire_model.formula_lateral(angle, 0, NOMINAL, theirs)
        fx = tire_model.formula_longitudinal_comb(slip, angle, fx, theirs)
        fy = tire_model.formula_lateral_comb(slip, angle, 0, friction, NOMINAL, fy, theirs)
        assert forces == pytest.approx([fx, fy], rel=1e-9)
