"""The ABS's estimate of the car's speed, and the slip that follows from it."""

from simtune_models.braking.calibration import Calibration
from simtune_models.braking.car import Car
from simtune_models.braking.records import CORNERS, STOPS
from simtune_models.braking.state import State
from simtune_models.jit import inline


@inline
def update_reference_speed(s: State, car: Car, calibration: Calibration) -> None:
    """Integrate the accelerometer, and correct the result towards the fastest wheel's speed."""
    rules = car.reference
    for n in range(STOPS):
        fastest = CORNERS * n
        for i in range(fastest + 1, fastest + CORNERS):
            fastest = i if s.sensed_speed[i] > s.sensed_speed[fastest] else fastest
        rolling_free = s.master_pressure == 0.0 or (
            s.cycles[fastest] > 0.0
            and s.estimated_pressure[fastest] < rules.free_pressure * s.lock_pressure[fastest]
            and abs(s.wheel_acceleration[fastest] - s.sensed_ax[n]) < rules.free_acceleration
        )
        speed = s.reference_speed[n] + car.manoeuvre.tick * calibration.ref_gain * s.sensed_ax[n]
        gap = s.sensed_speed[fastest] - speed
        if gap > 0.0:
            speed += min(rules.rise_gain * gap, rules.rise_limit)
        else:
            speed += (rules.free_gain if rolling_free else rules.braked_gain) * gap
        s.reference_speed[n] = max(speed, 0.0)


@inline
def estimate_slips(s: State, calibration: Calibration) -> None:
    """Compute each wheel's slip against the reference speed, and its slip threshold."""
    for n in range(STOPS):
        reference = s.reference_speed[n]
        scale = 1.0 / max(reference, 1.0)
        for corner in range(CORNERS):
            i = CORNERS * n + corner
            s.sensed_slip[i] = (reference - s.sensed_speed[i]) * scale
            s.slip_threshold[i] = calibration.slip[i] + calibration.slip_offset * scale
