"""A sprung body with six degrees of freedom on four hubs, stepped by semi-implicit Euler."""

import math

from simtune_models.braking.car import Car
from simtune_models.braking.records import CORNERS, STOPS, WHEELS
from simtune_models.braking.signals import lag
from simtune_models.braking.state import State
from simtune_models.jit import inline
from simtune_models.vector_math import cos, exp, sin


@inline
def preset_dampers(s: State) -> None:
    """Set the dampers to their first command, without their lag."""
    for i in range(WHEELS):
        s.damper[i] = s.damper_command[i]


@inline
def locate_hubs(s: State, car: Car) -> None:
    """Compute each hub's motion against the body, and over the ground in its wheel's axes."""
    for i in range(WHEELS):
        n, x, y = i // CORNERS, car.corners.x[i], car.corners.y[i]
        s.compression[i] = s.hub_height[i] - (s.heave[n] - x * s.pitch[n] + y * s.roll[n])
        body_rate = s.heave_rate[n] - x * s.pitch_rate[n] + y * s.roll_rate[n]
        s.compression_rate[i] = s.hub_rate[i] - body_rate
        vx, vy = s.vx[n] - s.yaw_rate[n] * y, s.vy[n] + s.yaw_rate[n] * x
        s.hub_vx[i] = s.steer_cos[i] * vx + s.steer_sin[i] * vy
        s.hub_vy[i] = s.steer_cos[i] * vy - s.steer_sin[i] * vx


@inline
def update_loads(s: State, car: Car) -> None:
    """Compute the strut's force above each hub and the tyre's load below it."""
    corners, tyre, vdc = car.corners, car.tyre, car.vdc
    log_span = math.log(vdc.span)
    for i in range(WHEELS):
        s.damper[i] = lag(s.damper[i], s.damper_command[i], car.manoeuvre.step, vdc.lag)
        damping = vdc.softest * exp(log_span * s.damper[i]) * corners.damping[i]
        s.strut_force[i] = (
            corners.spring[i] * s.compression[i]
            + damping * s.compression_rate[i]
            + corners.anti_dive[i] * s.body_fx[i]
        )
        load = (
            corners.static_load[i]
            + tyre.vertical_stiffness * (s.road_height[i] - s.hub_height[i])
            + tyre.vertical_damping * (s.road_rate[i] - s.hub_rate[i])
        )
        s.load[i] = max(0.0, load)
    for left in range(0, WHEELS, 2):
        bar_force = corners.anti_roll[left] * (s.compression[left] - s.compression[left + 1])
        s.strut_force[left] += bar_force
        s.strut_force[left + 1] -= bar_force


@inline
def move_wheels(s: State, car: Car) -> None:
    """Rotate the tyre forces into the car's axes, and advance each hub's height and spin."""
    corners, tyre, step = car.corners, car.tyre, car.manoeuvre.step
    for i in range(WHEELS):
        s.body_fx[i] = s.steer_cos[i] * s.tyre_fx[i] - s.steer_sin[i] * s.tyre_fy[i]
        s.body_fy[i] = s.steer_cos[i] * s.tyre_fy[i] + s.steer_sin[i] * s.tyre_fx[i]

        lift = s.load[i] - corners.static_load[i] - s.strut_force[i]
        s.hub_rate[i] += step / car.body.unsprung_mass * lift
        s.hub_height[i] += step * s.hub_rate[i]

        road_torque = tyre.radius * (s.tyre_fx[i] + tyre.rolling_resistance * s.load[i])
        torque = road_torque + corners.brake_gain[i] * s.pressure[i]
        # The brake's static friction keeps a stopped wheel from turning backwards.
        s.spin[i] = max(0.0, s.spin[i] - step / tyre.inertia * torque)


@inline
def move_body(s: State, car: Car) -> None:
    """Add up the forces and moments on the body, and advance its motion by a step."""
    body, step = car.body, car.manoeuvre.step
    for n in range(STOPS):
        fx = fy = fz = roll_moment = pitch_moment = yaw_moment = 0.0
        for corner in range(CORNERS):
            i = CORNERS * n + corner
            x, y = car.corners.x[i], car.corners.y[i]
            fx += s.body_fx[i]
            fy += s.body_fy[i]
            fz += s.strut_force[i]
            roll_moment += y * s.strut_force[i]
            pitch_moment -= x * s.strut_force[i]
            yaw_moment += x * s.body_fy[i] - y * s.body_fx[i]

        vx, vy = s.vx[n], s.vy[n]
        s.previous_vx[n] = vx
        s.ax[n] = (fx - body.drag * vx**2) / car.mass
        s.vx[n] += step * (s.ax[n] + s.yaw_rate[n] * vy)
        s.vy[n] += step * (fy / car.mass - s.yaw_rate[n] * vx)
        s.yaw_rate[n] += step / body.yaw_inertia * yaw_moment
        s.heave_rate[n] += step / body.sprung_mass * fz
        s.pitch_rate[n] += step / body.pitch_inertia * (pitch_moment - body.height * fx)
        s.roll_rate[n] += step / body.roll_inertia * (roll_moment + body.height * fy)
    for n in range(STOPS):
        s.yaw[n] += step * s.yaw_rate[n]
        s.travel[n] += step * s.vx[n]
        s.drift[n] += step * (s.vx[n] * sin(s.yaw[n]) + s.vy[n] * cos(s.yaw[n]))
        s.heave[n] += step * s.heave_rate[n]
        s.pitch[n] += step * s.pitch_rate[n]
        s.roll[n] += step * s.roll_rate[n]
