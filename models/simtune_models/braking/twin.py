"""The same model as .m files, for GNU Octave, MATLAB and Simulink.

The .m files read braking.json themselves. Roads and noise come from Python, in a .mat file.
"""

from collections.abc import Iterable
from pathlib import Path

M_FOLDER = Path(__file__).with_name("m")
FUNCTION = M_FOLDER / "braking_simulate.m"  # out = braking_simulate(p, conditions_file)
INIT = M_FOLDER / "braking_init.m"  # defines the Simulink model's variables
BUILDER = M_FOLDER / "braking_build_model.m"  # builds the .slx


def write_conditions(file: Path, scenario: str = "dry", seeds: Iterable[int] = range(10)) -> None:
    """Save the roads and the sensor noise that the Python model draws for these seeds."""
    from scipy.io import savemat

    from simtune_models.braking.conditions import draw_conditions

    seeds = tuple(seeds)
    tracks, noise = draw_conditions(scenario, seeds)
    contents = {"scenario": scenario, "seeds": [float(seed) for seed in seeds]}
    savemat(file, contents | {"tracks": tracks.T, "noise": noise.T})
