"""What a seed fixes: the road and the sensors' noise. Both the model and its twin get them here."""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from simtune_models.braking.car import Car, build_car
from simtune_models.braking.data import SCENARIOS
from simtune_models.braking.records import Floats
from simtune_models.braking.road import draw_tracks
from simtune_models.braking.sensors import draw_noise


class Conditions(NamedTuple):
    tracks: Floats  # (stops, 2, points)
    noise: Floats  # (ticks, stops, 5)


@cache
def car_in(scenario: str) -> Car:
    """Return the car of a named scenario. It is shared, so change only one from `build_car`."""
    if scenario not in SCENARIOS:
        known = ", ".join(SCENARIOS)
        raise ValueError(f"The braking model has no scenario {scenario!r}. It has: {known}.")
    return build_car(SCENARIOS[scenario])


@lru_cache(maxsize=16)  # 4 MB for ten stops
def draw_conditions(scenario: str, seeds: tuple[int, ...]) -> Conditions:
    """Draw the road and the sensors' noise for each seed."""
    car = car_in(scenario)
    tracks, noise = [], []
    for seed in seeds:
        rng = np.random.default_rng(seed)
        tracks.append(draw_tracks(car.road, SCENARIOS[scenario].roughness, rng))
        noise.append(draw_noise(car.manoeuvre, rng))
    return Conditions(np.stack(tracks), np.stack(noise, axis=1))
