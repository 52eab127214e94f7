"""Measures each stop: its braking distance, its diagnostics, and its end."""

from simtune_models.braking.car import Car
from simtune_models.braking.records import (
    CORNERS,
    FRONT_LEFT,
    FRONT_RIGHT,
    REAR_LEFT,
    REAR_RIGHT,
    STOPS,
)
from simtune_models.braking.state import State
from simtune_models.jit import inline


@inline
def _measured_travel(before: float, after: float, top: float, step: float) -> float:
    """Return the distance covered in one step at speeds between `top` and 0.

    The speed changes linearly from `before` to `after`.
    """
    start, end = min(before, top), max(min(after, top), 0.0)
    if start == end == top:
        return 0.0
    is_whole_step = start == before and end == after
    share = 1.0 if is_whole_step else (start - end) / (before - after)
    return share * step * (start + end) / 2


@inline
def measure(s: State, car: Car) -> None:
    """Add the step just taken to the measurements of each stop that has not ended."""
    manoeuvre = car.manoeuvre
    for n in range(STOPS):
        if s.stopped[n] or s.cut_off[n]:
            continue
        vx, first = s.vx[n], CORNERS * n
        s.distance[n] += _measured_travel(
            s.previous_vx[n], vx, manoeuvre.measured_speed, manoeuvre.step
        )
        s.stop_time[n] = s.time - manoeuvre.brake_time
        front = min(s.spin[first + FRONT_LEFT], s.spin[first + FRONT_RIGHT])
        slowest = min(front, s.spin[first + REAR_LEFT], s.spin[first + REAR_RIGHT])
        if vx > manoeuvre.lock_speed and car.tyre.radius * slowest < manoeuvre.lock_share * vx:
            s.lock_time[n] += manoeuvre.step
        if vx > manoeuvre.lock_speed:
            s.peak_slip[n] = max(s.peak_slip[n], 1.0 - car.tyre.radius * slowest / vx)
        s.front_dumps[n] = (s.cycles[first + FRONT_LEFT] + s.cycles[first + FRONT_RIGHT]) / 2
        s.rear_dumps[n] = (s.cycles[first + REAR_LEFT] + s.cycles[first + REAR_RIGHT]) / 2
        s.peak_yaw[n] = max(s.peak_yaw[n], abs(s.yaw[n]))
        s.peak_drift[n] = max(s.peak_drift[n], abs(s.drift[n]))
        s.reference_error[n] = max(s.reference_error[n], abs(s.reference_speed[n] - vx))

        if vx <= 0.0:
            s.stopped[n] = 1.0
        elif not (s.time < manoeuvre.time_limit and s.travel[n] < manoeuvre.distance_limit):
            s.cut_off[n] = 1.0  # also when the state has become NaN


@inline
def all_ended(s: State) -> bool:
    """Say whether every car is at rest or has been cut off."""
    ended = 0.0
    for n in range(STOPS):
        ended += s.stopped[n] + s.cut_off[n]
    return ended == STOPS
