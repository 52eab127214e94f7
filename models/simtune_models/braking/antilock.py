"""The ABS: one state machine per wheel, each asking its valves for a rate of pressure.

The cycle is the classic one: hold when the wheel decelerates, dump when it slips, wait while it
recovers, refill fast, then ramp up slowly. The rules and thresholds are our own.
"""

import math

from simtune_models.braking.calibration import Calibration
from simtune_models.braking.car import Car
from simtune_models.braking.hydraulics import full_flow
from simtune_models.braking.records import CORNERS, REAR_LEFT, WHEELS
from simtune_models.braking.signals import clip, lag
from simtune_models.braking.state import State
from simtune_models.jit import inline

FILL, HOLD, DUMP, RECOVER, REAPPLY, RAMP = map(float, range(6))

_SLACK = 1e-9  # so that rounding in a sum of ticks cannot delay a transition
_LEAST_FLOW = 1e-6


@inline
def filter_accelerations(s: State, car: Car, calibration: Calibration) -> None:
    """Low-pass filter each wheel's sensed acceleration."""
    tick, tau = car.manoeuvre.tick, calibration.acc_tau
    for i in range(WHEELS):
        s.wheel_acceleration[i] = lag(s.wheel_acceleration[i], s.sensed_acceleration[i], tick, tau)


@inline
def _watched_wheel(s: State, i: int) -> int:
    """Return the wheel that decides for wheel `i`: itself in front, the slower one at the rear.

    The rule at the rear is known as select-low.
    """
    if i % CORNERS < REAR_LEFT:
        return i
    left = i - i % 2
    return left + 1 if s.sensed_speed[left + 1] < s.sensed_speed[left] else left


@inline
def _next_phase(s: State, car: Car, calibration: Calibration, i: int) -> float:
    """Return the phase of the ABS cycle that wheel `i` is in for the next tick."""
    watched = _watched_wheel(s, i)
    slip, threshold = s.sensed_slip[watched], s.slip_threshold[i]
    acceleration = s.wheel_acceleration[watched]
    cycled = s.cycles[i] > 0.0
    slipping = slip > (threshold if cycled else threshold + calibration.first_slip)
    decelerating = acceleration < -(calibration.decel[i] if cycled else calibration.first_decel)
    phase, elapsed = float(s.phase[i]), s.phase_time[i] + _SLACK

    if phase == HOLD:
        if slipping:
            return DUMP
        if elapsed >= calibration.hold_time:
            return RAMP if cycled else FILL
    elif phase == DUMP:
        turning = s.sensed_speed[watched] > 0.5 * s.reference_speed[i // CORNERS]
        recovering = turning and acceleration > calibration.dump_exit[i]
        if recovering or elapsed >= calibration.dump_time:
            return RECOVER
    elif phase == RECOVER:
        if slip < calibration.recover_frac * threshold or acceleration > calibration.accel[i]:
            return REAPPLY
        stuck = acceleration < car.abs.recover_acceleration and slip > threshold
        if stuck and elapsed >= calibration.recover_wait:
            return DUMP
        if elapsed >= car.abs.recover_limit:
            return REAPPLY
    elif phase == REAPPLY:
        if slipping and decelerating:
            return DUMP
        if s.estimated_pressure[i] >= calibration.reapply_frac[i] * s.lock_pressure[i] - _SLACK:
            return RAMP
    elif slipping:  # FILL and RAMP end alike
        return DUMP
    elif decelerating:
        return HOLD
    return phase


@inline
def update_phases(s: State, car: Car, calibration: Calibration) -> None:
    """Advance each wheel's state machine by one tick, and note where a new cycle begins."""
    for i in range(WHEELS):
        n = i // CORNERS
        # Off is for good: switching back on near rest would let the car creep on for metres.
        if s.reference_speed[n] < calibration.v_off:
            s.abs_off[n] = 1.0
        s.phase_time[i] += car.manoeuvre.tick
        phase = FILL if s.abs_off[n] else _next_phase(s, car, calibration, i)
        if phase != s.phase[i]:
            if phase == DUMP and s.phase[i] != RECOVER:
                s.lock_pressure[i] = s.estimated_pressure[i]
                s.cycles[i] += 1.0
            s.phase[i] = phase
            s.phase_time[i] = 0.0


@inline
def _wanted_rate(s: State, car: Car, calibration: Calibration, i: int) -> float:
    """Return the rate of pressure, in bar/s, that the wheel's phase asks for."""
    phase = s.phase[i]
    if phase == FILL:
        return math.inf
    if phase == DUMP:
        excess = -s.wheel_acceleration[_watched_wheel(s, i)] - calibration.decel[i]
        return float(-calibration.dump_rate[i] - calibration.dump_gain * max(0.0, excess))
    if phase == REAPPLY:
        missing = calibration.reapply_frac[i] * s.lock_pressure[i] - s.estimated_pressure[i]
        return float(min(calibration.reapply_rate[i], max(0.0, missing) / car.manoeuvre.tick))
    if phase == RAMP:
        return float(calibration.ramp[i] * (1.0 + calibration.ramp_growth * s.phase_time[i]))
    return 0.0


@inline
def _yaw_limit(s: State, car: Car, i: int) -> float:
    """Return the highest rate that keeps the front pressures close enough to countersteer."""
    other = i ^ 1
    if i % CORNERS >= REAR_LEFT or s.cycles[other] == 0.0 or s.abs_off[i // CORNERS]:
        return math.inf
    margin = car.abs.yaw_margin + car.abs.yaw_ramp * (s.time - car.manoeuvre.brake_time)
    headroom: float = s.lock_pressure[other] + margin - s.estimated_pressure[i]
    return max(0.0, headroom) / car.manoeuvre.tick


@inline
def command_valves(s: State, car: Car, calibration: Calibration) -> None:
    """Turn each wanted rate into a duty. With no pressure sensor, this goes by an estimate."""
    for i in range(WHEELS):
        rate = min(_wanted_rate(s, car, calibration, i), _yaw_limit(s, car, i))
        flow = full_flow(car.hydraulics, rate > 0.0, s.estimated_pressure[i], s.master_pressure)
        s.duty[i] = clip(rate / max(flow, _LEAST_FLOW), -1.0, 1.0)
        estimate = s.estimated_pressure[i] + car.manoeuvre.tick * s.duty[i] * flow
        s.estimated_pressure[i] = clip(estimate, 0.0, s.master_pressure)
