"""The chassis against closed forms, and against commonroad's multi-body model."""

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import brentq
from vehiclemodels.init_mb import init_mb
from vehiclemodels.parameters_vehicle2 import parameters_vehicle2
from vehiclemodels.vehicle_dynamics_mb import vehicle_dynamics_mb

from simtune_models.braking.conditions import car_in
from simtune_models.braking.model import simulate, trace
from simtune_models.braking.records import by_axle
from simtune_models.braking.state import initial_state
from tests.models.braking.rig import (
    NO_ABS,
    V0,
    braking_from_the_start,
    car_with,
    drive,
    tyre_forces,
)

MASS = 1093.3
STATIC = np.array([2926.0, 2437.0])  # N on a front and on a rear wheel
TRANSFER = np.array([121.9, -121.9])  # N per m/s² of deceleration


def steady_deceleration(car, slips):
    """Where the tyres, each at its best of `slips`, balance the inertia that loads them."""

    def surplus(deceleration):
        loads = STATIC + TRANSFER * deceleration
        return MASS * deceleration + 2 * sum(tyre_forces(car, fz, slips)[0].min() for fz in loads)

    return brentq(surplus, 1, 15)


def braked_by_torque(demand):
    """Two seconds under commonroad's input, with what its model lacks switched off in ours."""
    car = car_with(1.0)
    state = braking_from_the_start(car)
    torque = car.mass * car.tyre.radius * demand * by_axle(0.66, 0.34) / 2
    car.corners.brake_gain = torque / car.manoeuvre.pedal_pressure
    car.corners.anti_dive = 0.0
    unused = ("pdx2", "pex2", "pex3", "pkx2", "pkx3", "rolling_resistance", "vertical_damping")
    for name in unused:
        car.tyre[name] = 0.0
    return drive(state, car, NO_ABS, seconds=2.0, flat=True)


def test_static_loads():
    assert car_in("dry").corners.static_load[1:3] == pytest.approx(STATIC, abs=0.5)


def test_a_payload_adds_its_weight_and_its_moment():
    added = 2 * (car_in("loaded").corners.static_load - car_in("dry").corners.static_load)
    front, rear = added[1:3]
    assert front + rear == pytest.approx(400 * 9.81)
    assert rear * (1.1562 + 1.4227) == pytest.approx(400 * 9.81 * 1.9)


def test_steady_load_transfer():
    state = braked_by_torque(4.0)
    assert (state.load[1:3] - STATIC) / -state.ax[0] == pytest.approx(TRANSFER, rel=0.01)


@pytest.mark.parametrize(("grip", "distance"), [(0.9, 51.50), (1.0, 45.53)])
def test_locked_wheels_slide_as_far_as_the_closed_form_says(grip, distance):
    car = car_with(grip)
    assert V0**2 / (2 * steady_deceleration(car, -1.0)) == pytest.approx(distance, abs=0.01)
    state = braking_from_the_start(car)
    state.spin, state.lagged_slip = 0.0, -1.0
    assert drive(state, car, NO_ABS, flat=True).distance == pytest.approx(distance, rel=0.005)


def test_without_abs_the_wheels_lock():
    outputs = simulate(NO_ABS)
    assert outputs["distance"] == pytest.approx(50.0, rel=0.01)
    assert outputs["lock_time"] > 2.5 and outputs["peak_slip"] == 1
    assert outputs["cycles_front"] == 0


@pytest.mark.parametrize(
    ("grip", "limit"), [(0.9, 36.22), (1.0, 32.82), (0.8, 40.47), (0.6, 53.21)]
)
def test_the_friction_limit(grip, limit):
    deceleration = steady_deceleration(car_with(grip), np.linspace(-0.2, -0.06, 40))
    distance = MASS / 0.84 * np.log(1 + 0.42 * V0**2 / (MASS * deceleration))
    assert distance == pytest.approx(limit, abs=0.01)


@pytest.mark.parametrize("demand", [4.0, 6.0, 8.0])
def test_straight_braking_agrees_with_commonroad(demand):
    vehicle = parameters_vehicle2()

    def rates(_time, x):
        return vehicle_dynamics_mb(list(x), [0.0, -demand], vehicle)

    start = init_mb([0, 0, 0, V0, 0, 0, 0], vehicle)
    x = solve_ivp(rates, (0, 2), start, method="LSODA", rtol=1e-8, atol=1e-8).y[:, -1]

    ours = braked_by_torque(demand)
    motion = [ours.distance[0], ours.vx[0], ours.ax[0]]
    assert motion == pytest.approx([x[0], x[3], rates(2, x)[3]], rel=0.002)
    assert ours.load[1:3] == pytest.approx(x[[16, 21]] * vehicle.K_zt, rel=0.03)
    # It takes moments about the sprung mass, and counts pitch the other way.
    assert ours.pitch[0] == pytest.approx(-x[8], rel=0.1)


def test_a_left_turn_loads_the_right_wheels_by_the_closed_form():
    car = car_with(1.0)
    car.manoeuvre.brake_time = 99.0
    car.driver.steer_limit = 0.01
    state = initial_state(car)
    state.drift = -1000.0  # far right of its lane, so the driver holds full left lock
    drive(state, car, NO_ABS, seconds=4.0, flat=True)
    lateral = state.vx[0] * state.yaw_rate[0]
    assert lateral > 2 and state.roll[0] > 0
    moment = -(state.load * car.corners.y)[:4].sum()
    assert moment == pytest.approx(MASS * lateral * 0.5749, rel=0.03)


def test_a_split_road_pulls_the_car_towards_its_grip():
    signals = trace({}, "split")
    assert signals["yaw"][np.argmax(abs(signals["yaw"]) > 0.5)] > 0
    left, right = signals["pressure"][200:800, :2].mean(axis=0)
    assert left > 1.5 * right


def test_a_quarter_of_the_step_gives_the_same_mean():
    means = []
    for step in (0.001, 0.00025):
        car = car_with(0.9)
        car.manoeuvre.step = step
        stops = [drive(initial_state(car), car, {}, first_seed=seed) for seed in (0, 10, 20, 30)]
        means.append(np.mean([state.distance for state in stops]))
    assert 0 < abs(means[0] - means[1]) < 0.15
