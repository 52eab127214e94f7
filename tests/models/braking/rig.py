"""A test rig: the model's own kernels, on a car whose constants a test may change."""

import dataclasses

import numpy as np

from simtune_models.braking.calibration import build_calibration
from simtune_models.braking.car import build_car
from simtune_models.braking.conditions import draw_conditions
from simtune_models.braking.data import PARAMETERS, SCENARIOS
from simtune_models.braking.records import STOPS, WHEELS
from simtune_models.braking.state import initial_state
from simtune_models.braking.stepping import advance
from simtune_models.braking.tyre import (
    update_lateral_force,
    update_longitudinal_force,
    update_stiffness,
)

V0 = 100 / 3.6
NO_ABS = {"v_off": 99.0, "vdc_gain": 0.0}
NEVER_STOPS = {"slip_f": -1.0, "slip_r": -1.0, "v_off": 0.0}  # dumps from the first tick on


def car_with(grip, scenario="dry"):
    return build_car(dataclasses.replace(SCENARIOS[scenario], grip_left=grip, grip_right=grip))


def braking_from_the_start(car):
    """A car at 100 km/h with full pressure in its brakes, no drag and no driver."""
    car.manoeuvre.start_speed = V0
    car.manoeuvre.brake_time = -1.0
    car.body.drag = 0.0
    car.driver.steer_limit = 0.0
    state = initial_state(car)
    state.pressure = state.master_pressure = car.manoeuvre.pedal_pressure
    return state


def drive(state, car, parameters, *, seconds=15.0, first_seed=0, flat=False):
    tracks, noise = draw_conditions("dry", tuple(range(first_seed, first_seed + STOPS)))
    ticks = round(seconds / car.manoeuvre.tick)
    advance(state, car, build_calibration(parameters), tracks * (not flat), noise, ticks)
    return state


def tyre_forces(car, load, slip, slip_angle=0.0):
    """Fx and Fy for up to 40 operating points."""
    count = np.broadcast(load, slip, slip_angle).size
    state = initial_state(car)
    for name, values in {"load": load, "slip": slip, "slip_angle": slip_angle}.items():
        state[name] = np.resize(values, WHEELS)
    update_stiffness(state, car)
    update_longitudinal_force(state, car)
    update_lateral_force(state, car)
    return state.tyre_fx[:count], state.tyre_fy[:count]


def in_bounds(unit_point):
    return {
        p.name: p.lower + share * (p.upper - p.lower)
        for p, share in zip(PARAMETERS, unit_point, strict=True)
    }
