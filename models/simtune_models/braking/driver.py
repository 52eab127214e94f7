"""The driver, who stamps on the brake and steers to stay in lane."""

from simtune_models.braking.car import Car
from simtune_models.braking.records import CORNERS, FRONT_LEFT, FRONT_RIGHT, STOPS
from simtune_models.braking.signals import clip, lag
from simtune_models.braking.state import State
from simtune_models.jit import inline
from simtune_models.vector_math import cos, sin


@inline
def press_pedal(s: State, car: Car) -> None:
    """Ramp the master pressure up, from the moment of braking."""
    manoeuvre = car.manoeuvre
    pressed = (s.time - manoeuvre.brake_time) / manoeuvre.pedal_time
    s.master_pressure = manoeuvre.pedal_pressure * clip(pressed, 0.0, 1.0)


@inline
def steer(s: State, car: Car) -> None:
    """Steer the front wheels against the yaw and the drift, for one tick."""
    driver = car.driver
    for n in range(STOPS):
        error = s.yaw[n] + driver.yaw_rate_gain * s.yaw_rate[n] + driver.drift_gain * s.drift[n]
        wanted = clip(-error, -driver.steer_limit, driver.steer_limit)
        s.steer[n] = lag(s.steer[n], wanted, car.manoeuvre.tick, driver.lag)
        front = CORNERS * n
        s.steer_cos[front + FRONT_LEFT] = s.steer_cos[front + FRONT_RIGHT] = cos(s.steer[n])
        s.steer_sin[front + FRONT_LEFT] = s.steer_sin[front + FRONT_RIGHT] = sin(s.steer[n])
