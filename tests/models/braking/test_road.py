import numpy as np
import pytest
from scipy.signal import welch

from simtune_models.braking.conditions import draw_conditions

SEEDS = tuple(range(10))


@pytest.mark.parametrize(("scenario", "class_mean"), [("dry", 16e-6), ("rough", 256e-6)])
def test_roads_have_the_spectrum_of_their_iso_class(scenario, class_mean):
    tracks = draw_conditions(scenario, SEEDS).tracks[..., 750:]
    frequency, density = welch(tracks, fs=50, nperseg=4096)
    band = (frequency > 0.2) & (frequency < 4.5)
    ratio = density.mean(axis=(0, 1))[band] / (class_mean * (frequency[band] / 0.1) ** -2)
    assert [part.mean() for part in np.array_split(ratio, 4)] == pytest.approx([1] * 4, rel=0.05)


def test_roads_start_flat_and_their_tracks_share_only_long_waves():
    tracks = draw_conditions("dry", SEEDS).tracks
    assert not tracks[..., :250].any()
    left, right = tracks[:, 0], tracks[:, 1]
    assert np.corrcoef(left.ravel(), right.ravel())[0, 1] > 0.85
    assert abs(np.corrcoef(np.diff(left).ravel(), np.diff(right).ravel())[0, 1]) < 0.1
