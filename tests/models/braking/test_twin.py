"""The .m files on real GNU Octave, against the Python model."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.io import loadmat, savemat

from simtune_models.braking import twin
from simtune_models.braking.calibration import build_calibration
from simtune_models.braking.conditions import car_in, draw_conditions
from simtune_models.braking.data import OUTPUTS, SCENARIOS
from simtune_models.braking.model import simulate
from simtune_models.braking.records import STOPS
from simtune_models.braking.state import initial_state
from simtune_models.braking.stepping import advance
from tests.models.braking.rig import in_bounds

SEEDS = tuple(range(STOPS))

# Half-widths of the disturbances that push a state of a real stop somewhere new.
SPREAD = {
    **dict.fromkeys(["heave", "pitch", "roll", "hub_height"], 0.02),
    **dict.fromkeys(["yaw", "steer", "lagged_slip", "lagged_side_slip"], 0.15),
    **dict.fromkeys(["heave_rate", "pitch_rate", "roll_rate", "yaw_rate", "hub_rate"], 0.4),
    **dict.fromkeys(["drift", "vy", "sensed_speed", "reference_speed", "sensed_ax"], 1.5),
    **dict.fromkeys(["wheel_acceleration", "sensed_acceleration"], 30.0),
}

ONE_TICK = """
load('cases.mat');
setup = braking_setup('conditions.mat');
for i = 1:numel(states)
    s = setup.initial;
    for name = fieldnames(s)'
        s.(name{1})(:) = states{i}.(name{1});
    end
    s = braking_abs_step(s, setup, parameters{i});
    s = braking_vdc_step(s, setup, parameters{i});
    out{i} = braking_plant_step(s, setup);
end
"""
WHOLE_STOPS = "load('cases.mat'); out = braking_simulate(parameters, 'conditions.mat');"


@pytest.fixture
def in_octave(octave, tmp_path):
    """Run a script on these conditions and variables, and return its variable `out`."""

    def run(script, scenario, seeds=SEEDS, **variables):
        twin.write_conditions(tmp_path / "conditions.mat", scenario, seeds)
        savemat(tmp_path / "cases.mat", variables)
        code = f"{script}\nsave('-v6', 'out.mat', 'out');"
        words = ["octave-cli", "--norc", "--no-history", "--path", twin.M_FOLDER, "--eval", code]
        process = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
        if process.returncode:
            raise RuntimeError(process.stderr)
        return loadmat(tmp_path / "out.mat", simplify_cells=True)["out"]

    return run


def random_state(scenario, parameters, rng):
    car, state = car_in(scenario), initial_state(car_in(scenario))
    inputs = (car, build_calibration(parameters), *draw_conditions(scenario, SEEDS))
    finished = initial_state(car)
    advance(finished, *inputs, sys.maxsize)
    # The very start and the last metre get more than their share.
    share = np.clip(rng.uniform(-0.05, 1.1), 0, 0.995)
    advance(state, *inputs, int(share * finished.time / car.manoeuvre.tick))
    for name, spread in SPREAD.items():
        state[name] += rng.uniform(-spread, spread, state[name].shape)
    state.spin *= rng.choice([0.0, 0.7, 1.0, 1.0, 1.05], state.spin.shape)
    state.phase = rng.integers(0, 6, state.phase.shape)
    state.phase_time = 0.005 * rng.geometric(0.08, state.phase.shape)
    return state, inputs


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_one_tick_from_random_states_agrees(in_octave, scenario):
    rng = np.random.default_rng(list(SCENARIOS).index(scenario))
    calibrations = [in_bounds(rng.random(30)) for _ in range(30)]
    cases = [random_state(scenario, parameters, rng) for parameters in calibrations]
    states = [{name: state[name] for name in state.dtype.names} for state, _ in cases]
    theirs = in_octave(ONE_TICK, scenario, states=states, parameters=calibrations)

    transitions = set()
    for (state, inputs), result in zip(cases, theirs, strict=True):
        before = state.phase.copy()
        advance(state, *inputs, 1)
        transitions |= set(zip(before, state.phase, strict=True))
        for name, values in result.items():
            np.testing.assert_allclose(values.T.ravel(), state[name], 1e-9, 1e-9, err_msg=name)
    assert len(transitions) >= 6 + 12  # staying put, and every way out of a phase


def test_ten_stops_agree(in_octave):
    ours = simulate({"slip_f": 0.12}, "dry")
    theirs = in_octave(WHOLE_STOPS, "dry", parameters={"slip_f": 0.12})
    assert tuple(theirs) == OUTPUTS
    assert theirs["distance"] == pytest.approx(ours["distance"], abs=0.2)
    assert theirs == pytest.approx(ours, rel=0.1, abs=0.01)


def test_a_cut_off_stop_is_an_error(in_octave):
    script = """
    setup = braking_setup('conditions.mat');
    s = setup.initial;
    s.travel(2) = setup.manoeuvre.distance_limit - 0.01;
    out = braking_plant_step(s, setup);
    """
    with pytest.raises(RuntimeError, match=r"had not stopped .* \(seed 7\)"):
        in_octave(script, "dry", [3, 7])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [({"slip": 0.1}, "no parameter slip"), ({"slip_f": np.inf}, "slip_f must be finite")],
)
def test_bad_parameters_are_named(in_octave, parameters, message):
    with pytest.raises(RuntimeError, match=message):
        in_octave(WHOLE_STOPS, "dry", [0], parameters=parameters)


def test_the_files_are_valid_matlab():
    words = [sys.executable, "-m", "miss_hit.mh_lint", "--single", "--matlab=2021a", twin.M_FOLDER]
    process = subprocess.run(words, capture_output=True, text=True)
    count = len(list(twin.M_FOLDER.glob("*.m")))
    assert f"{count} file(s) analysed, everything seems fine" in process.stdout, process
