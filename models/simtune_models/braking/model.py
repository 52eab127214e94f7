"""Simulate emergency stops from 100 km/h."""

import sys
from collections.abc import Iterable, Mapping

import numpy as np

from simtune_models.braking.calibration import build_calibration
from simtune_models.braking.car import Car
from simtune_models.braking.conditions import car_in, draw_conditions
from simtune_models.braking.data import OUTPUTS
from simtune_models.braking.records import CORNERS, STOPS, Floats
from simtune_models.braking.state import State, initial_state
from simtune_models.braking.stepping import advance


class StopCutOff(RuntimeError):
    """The car was still moving at the limit of time or road, so there is no braking distance."""


def simulate(
    parameters: Mapping[str, float], scenario: str = "dry", seeds: Iterable[int] = range(10)
) -> dict[str, float]:
    """Brake once for each seed, and return `data.OUTPUTS`. Parameters left out take defaults."""
    stops = simulate_stops(parameters, scenario, seeds)
    outputs = {name: float(values.mean()) for name, values in stops.items()}
    outputs["distance_sd"] = float(stops["distance"].std())
    outputs |= {name: float(stops[name].max()) for name in ("peak_slip", "peak_yaw", "peak_drift")}
    return {name: outputs[name] for name in OUTPUTS}


def simulate_stops(
    parameters: Mapping[str, float], scenario: str = "dry", seeds: Iterable[int] = range(10)
) -> dict[str, Floats]:
    """Return the distance and the diagnostics of each stop, in the order of `seeds`."""
    car, calibration, seeds = car_in(scenario), build_calibration(parameters), tuple(seeds)
    if not seeds:
        raise ValueError("The braking model needs at least one seed.")
    batches = []
    for start in range(0, len(seeds), STOPS):
        batch = (seeds[start : start + STOPS] * STOPS)[:STOPS]  # repeats fill the spare lanes
        state = initial_state(car)
        advance(state, car, calibration, *draw_conditions(scenario, batch), sys.maxsize)
        _refuse_cut_off(state, batch)
        batches.append(_results(state))
    return {name: np.concatenate([b[name] for b in batches])[: len(seeds)] for name in batches[0]}


def trace(
    parameters: Mapping[str, float], scenario: str = "dry", seed: int = 0
) -> dict[str, Floats]:
    """Simulate one stop, and return its signals with a row for each controller tick.

    Those of the wheels have four columns: front left, front right, rear left, rear right.
    """
    car, calibration, seeds = car_in(scenario), build_calibration(parameters), (seed,) * STOPS
    conditions = draw_conditions(scenario, seeds)
    state = initial_state(car)
    rows = [_signals(state, car)]
    moving = True
    while moving:
        moving = advance(state, car, calibration, *conditions, 1)
        rows.append(_signals(state, car))
    _refuse_cut_off(state, seeds)
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def _refuse_cut_off(state: State, seeds: tuple[int, ...]) -> None:
    """Raise StopCutOff if any car was still moving at the limit of time or road."""
    if state.cut_off.any():
        n = state.cut_off.argmax()
        raise StopCutOff(
            f"The car had not stopped {state.stop_time[n]:.1f} s after braking (seed {seeds[n]})."
        )


def _results(state: State) -> dict[str, Floats]:
    return {
        "distance": state.distance,
        "stop_time": state.stop_time,
        "lock_time": state.lock_time,
        "peak_slip": state.peak_slip,
        "cycles_front": state.front_dumps / state.stop_time,
        "cycles_rear": state.rear_dumps / state.stop_time,
        "peak_yaw": np.degrees(state.peak_yaw),
        "peak_drift": state.peak_drift,
        "reference_error": state.reference_error,
    }


def _signals(state: State, car: Car) -> dict[str, float | Floats]:
    """Return a copy of what is worth plotting about the first stop."""
    return {
        "time": state.time,
        "distance": state.distance[0],
        "speed": state.vx[0],
        "reference_speed": state.reference_speed[0],
        "acceleration": state.ax[0],
        "pitch": np.degrees(state.pitch[0]),
        "yaw": np.degrees(state.yaw[0]),
        "drift": state.drift[0],
        "wheel_speed": car.tyre.radius * state.spin[:CORNERS],
        "slip": -state.slip[:CORNERS],
        "pressure": state.pressure[:CORNERS].copy(),
        "load": state.load[:CORNERS].copy(),
        "damper": state.damper[:CORNERS].copy(),
        "phase": state.phase[:CORNERS].copy(),
    }
