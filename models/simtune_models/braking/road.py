"""Random roads after ISO 8608, and the height of the road under each wheel."""

import numpy as np

from simtune_models.braking.car import Car, Road
from simtune_models.braking.records import CORNERS, STOPS, Floats
from simtune_models.braking.signals import clip
from simtune_models.braking.state import State
from simtune_models.jit import inline


def draw_tracks(road: Road, roughness: float, rng: np.random.Generator) -> Floats:
    """Draw the heights of the left and the right track, shaped (2, points)."""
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
    last = tracks.shape[2] - 2.0
    for n in range(STOPS):
        centre, points_per_second = s.travel[n] + car.road.lead, s.vx[n] * per_metre
        for corner in range(CORNERS):
            i, side = CORNERS * n + corner, corner % 2
            place = clip((centre + car.corners.x[i]) * per_metre, 0.0, last)
            point = np.uint32(int(place))  # unsigned, which spares the test for a negative index
            height = tracks[n, side, point]
            rise = tracks[n, side, point + np.uint32(1)] - height
            s.road_height[i] = height + (place - np.floor(place)) * rise
            s.road_rate[i] = points_per_second * rise
