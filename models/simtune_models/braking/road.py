"""Random roads after ISO 8608, and the height of the road under each wheel."""

import numpy as np

from simtune_models.braking.car import Car, Road
from simtune_models.braking.records import CORNERS, WHEELS, Floats
from simtune_models.braking.signals import clip
from simtune_models.braking.state import State
from simtune_models.jit import inline


def draw_tracks(road: Road, roughness: float, rng: np.random.Generator) -> Floats:
    """Heights of the left and the right track, shaped (2, points)."""
    points = int(road.points)
    frequency = np.fft.rfftfreq(points, road.spacing)
    band = (frequency >= road.lowest_frequency) & (frequency <= road.highest_frequency)
    density = roughness * (frequency[band] / road.reference_frequency) ** -2
    amplitude = np.sqrt(2 * density * frequency[1])

    phases = rng.uniform(0, 2 * np.pi, (2, len(amplitude)))
    phases = np.where(frequency[band] < road.shared_below, phases[0], phases)
    spectrum = np.zeros((2, len(frequency)), complex)
    spectrum[:, band] = points / 2 * amplitude * np.exp(1j * phases)

    fade = np.interp(np.arange(points) * road.spacing, [road.fade_from, road.fade_to], [0, np.pi])
    heights: Floats = np.fft.irfft(spectrum) * (1 - np.cos(fade)) / 2
    return heights


@inline
def read_road(s: State, car: Car, tracks: Floats) -> None:
    """Interpolate `tracks`, shaped (stops, 2, points), under each wheel."""
    per_metre = 1.0 / car.road.spacing
    for i in range(WHEELS):
        n, side = i // CORNERS, i % 2
        place = (s.travel[n] + car.corners.x[i] + car.road.lead) * per_metre
        place = clip(place, 0.0, tracks.shape[2] - 2.0)
        point = int(place)
        rise = tracks[n, side, point + 1] - tracks[n, side, point]
        s.road_height[i] = tracks[n, side, point] + (place - point) * rise
        s.road_rate[i] = s.vx[n] * rise * per_metre
