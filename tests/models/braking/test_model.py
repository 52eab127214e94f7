"""The whole model, through its public functions."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import qmc

from simtune_models.braking.data import OUTPUTS, PARAMETERS, SCENARIOS
from simtune_models.braking.model import StopCutOff, simulate, simulate_stops, trace
from tests.models.braking.rig import NEVER_STOPS, V0, in_bounds

FRICTION_LIMIT = 36.22  # m on the dry road; test_chassis derives it
HUNDRED = range(100)

BANDS = {
    "dry": (38.8, 0.8 / 38.8),
    "high-grip": (35.4, 0.03),
    "low-grip": (43.1, 0.03),
    "loaded": (39.8, 0.03),
    "wet": (56.8, 0.03),
    "rough": (44.3, 0.05),
    "split": (64.7, 0.05),
}


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_scenario_stops_within_its_band_and_its_lane(scenario):
    outputs = simulate({}, scenario)
    distance, tolerance = BANDS[scenario]
    assert tuple(outputs) == OUTPUTS
    assert outputs["distance"] == pytest.approx(distance, rel=tolerance)
    assert outputs["peak_yaw"] < 5 and outputs["peak_drift"] < 0.5


def test_the_default_abs_cycles_and_never_locks():
    stops = simulate_stops({}, seeds=HUNDRED)
    assert not stops["lock_time"].any()
    assert 3 <= stops["cycles_front"].mean() <= 13
    assert stops["reference_error"].max() < 1.2
    assert stops["peak_yaw"].max() < 1
    assert stops["distance"].std() == pytest.approx(0.2, abs=0.07)


def test_the_peak_slip_is_the_one_that_a_trace_shows():
    stop = trace({}, "rough", seed=4)
    fast = stop["speed"] > 4.2
    slips = 1 - stop["wheel_speed"][fast] / stop["speed"][fast, None]
    assert simulate({}, "rough", [4])["peak_slip"] == pytest.approx(slips.max(), abs=0.02)


def test_the_vdc_saves_a_little_on_a_dry_road():
    passive, active = (simulate({"vdc_gain": gain}, seeds=HUNDRED)["distance"] for gain in (0, 4))
    assert 0.001 < 1 - active / passive < 0.02


@pytest.mark.parametrize("scenario", ["dry", "rough"])
def test_the_middle_damper_setting_beats_soft_and_hard(scenario):
    soft, middle, hard = (
        simulate({"vdc_gain": 0, "vdc_base": base}, scenario, HUNDRED)["distance"]
        for base in (0, 0.5, 1)
    )
    assert middle < min(soft, hard)


def test_every_parameter_changes_the_distance():
    assert len(PARAMETERS) == 30
    for p in PARAMETERS:
        assert p.lower < p.default < p.upper
        assert simulate({p.name: p.lower})["distance"] != simulate({p.name: p.upper})["distance"]


def test_the_landscape_has_room_to_gain_and_respects_the_friction_limit():
    points = qmc.Sobol(30, rng=0).random(128)
    distances = np.array([simulate(in_bounds(point))["distance"] for point in points])
    assert distances.min() >= 0.99 * FRICTION_LIMIT
    assert np.median(distances) == pytest.approx(39.9, abs=0.5)
    assert 0.03 < np.mean(distances < simulate({})["distance"]) < 0.25


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_car_stops_at_the_corners_of_the_bounds(scenario):
    for corner in np.random.default_rng(0).integers(0, 2, (6, 30)):
        assert np.isfinite(list(simulate(in_bounds(corner), scenario).values())).all()


def test_a_stop_is_the_same_bit_for_bit_whatever_runs_beside_it():
    together = simulate_stops({}, "split", range(13))
    for seeds in ([3], [12, 0, 9], range(12, -1, -1)):
        for name, values in simulate_stops({}, "split", seeds).items():
            assert values.tolist() == together[name][list(seeds)].tolist()


def test_a_trace_is_the_stop_that_was_scored():
    signals = trace({"slip_f": 0.12}, "wet", seed=4)
    assert signals["distance"][-1] == simulate({"slip_f": 0.12}, "wet", [4])["distance"]
    measured = (signals["speed"] <= V0) & (signals["speed"] >= 0)
    travelled = np.trapezoid(signals["speed"][measured], signals["time"][measured])
    assert travelled == pytest.approx(signals["distance"][-1], abs=V0 * 0.005)
    assert signals["pressure"].shape == (len(signals["time"]), 4)
    assert 0.03 < np.median(signals["slip"][measured, 0]) < 0.2
    assert set(signals["phase"].ravel()) == set(range(6))


def test_the_valves_answer_a_tick_late():
    pressure, phase = (trace({})[name][:, 0] for name in ("pressure", "phase"))
    first_dump = np.argmax(phase == 2)
    assert pressure[first_dump] >= pressure[first_dump - 1]
    assert pressure[first_dump + 3] < pressure[first_dump + 1]


@pytest.mark.parametrize("run", [simulate, trace])
def test_a_cut_off_stop_is_an_error(run):
    with pytest.raises(StopCutOff, match=r"had not stopped .* \(seed 0\)"):
        run(NEVER_STOPS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (({"slip": 0.1},), "no parameter 'slip'"),
        (({"slip_f": float("nan")},), "slip_f must be finite"),
        (({}, "snow"), "no scenario 'snow'"),
        (({}, "dry", []), "at least one seed"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        simulate(*arguments)


def test_the_tables_load_without_numpy():
    modules = "simtune_models.braking.data, simtune_models.braking.twin"
    code = f"import sys, {modules}; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_manual_lists_each_parameter_and_its_example_runs():
    page = (Path(__file__).parents[3] / "docs/braking-model.md").read_text("utf-8")
    for p in PARAMETERS:
        assert f"| `{p.name}` | {p.unit} | {p.lower:g} | {p.upper:g} | {p.default:g} |" in page
    exec(page.split("```python\n")[1].split("```")[0], {})
