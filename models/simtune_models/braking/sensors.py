"""Toothed wheel-speed encoders and a longitudinal accelerometer: all that the ABS gets to see."""

import math

import numpy as np

from simtune_models.braking.car import Car, Manoeuvre
from simtune_models.braking.records import CORNERS, STOPS, WHEELS, Floats
from simtune_models.braking.state import State
from simtune_models.jit import inline


def draw_noise(manoeuvre: Manoeuvre, rng: np.random.Generator) -> Floats:
    """Draw standard normals, a row for each tick: the four wheels, then the accelerometer."""
    ticks = round(manoeuvre.time_limit / manoeuvre.tick) + 2
    return rng.standard_normal((ticks, CORNERS + 1))


@inline
def _quantise(value: float, resolution: float) -> float:
    return float(np.floor(value * (1.0 / resolution) + 0.5)) * resolution


@inline
def count_edges(s: State, car: Car) -> None:
    """Turn the encoders through one step, and time the last edge that passes."""
    now, step, resolution = s.time, car.manoeuvre.step, car.sensors.timer_resolution
    edges_per_radian = car.sensors.edges / math.tau
    for i in range(WHEELS):
        turn = step * edges_per_radian * s.spin[i]
        edges = np.floor(s.edge_phase[i] + turn)
        time = _quantise(now + step * (edges - s.edge_phase[i]) / turn, resolution)
        earlier = s.edge_time[i]
        s.edge_time[i] = time if edges > 0.0 else earlier
        s.edge_phase[i] += turn - edges
        s.new_edges[i] += edges


@inline
def read_sensors(s: State, car: Car, noise: Floats) -> None:
    """Take one tick's readings. `noise` is shaped (stops, 5)."""
    sensors, tick = car.sensors, car.manoeuvre.tick
    edge_length = car.tyre.radius * math.tau / sensors.edges
    for i in range(WHEELS):
        if s.new_edges[i] > 0.0:
            speed = edge_length * s.new_edges[i] / (s.edge_time[i] - s.read_edge_time[i])
            speed *= 1.0 + sensors.speed_noise * noise[i // CORNERS, i % CORNERS]
        else:
            # The wheel cannot be faster than one edge in the time since the last.
            silence = max(s.time - s.edge_time[i], sensors.timer_resolution)
            speed = min(s.sensed_speed[i], edge_length / silence)
        speed = _quantise(speed, sensors.speed_resolution)
        s.sensed_acceleration[i] = (speed - s.sensed_speed[i]) / tick
        s.sensed_speed[i] = speed
        s.read_edge_time[i] = s.edge_time[i]
        s.new_edges[i] = 0.0
    for n in range(STOPS):
        tilt = car.body.gravity * s.pitch[n]
        s.sensed_ax[n] = s.ax[n] - tilt + sensors.acceleration_noise * noise[n, CORNERS]
