"""The braking examples on their other engines. Simulink is the test double unless `--matlab`."""

import contextlib
import importlib.util
from pathlib import Path

import psutil
import pytest

import simtune
from simtune.simulators.braking import BrakingSettings
from simtune_models.braking.data import OUTPUTS
from simtune_models.braking.model import simulate
from simtune_models.braking.twin import M_FOLDER
from tests.harness.studies import EXAMPLES, command, run, start_command, wait_until
from tests.simulink_bridge.seats import started

OCTAVE = EXAMPLES / "braking-octave.toml"
SIMULINK = EXAMPLES / "braking-simulink.toml"

# The least that is still an optimisation, on the road with the shortest stops.
SHORT = {
    "simulator.scenario": "high-grip",
    "simulator.stops": 1,
    "optimizer.preset": "default",
    "optimizer.population": 2,
    "optimizer.iterations": 1,
    "pool.seats": 2,
    "pool.workers": 1,
}


def assert_python_agrees(result):
    for _, row in result.evaluations.iterrows():
        parameters = {key[2:]: value for key, value in row.items() if key.startswith("x.")}
        outputs = {name: row[f"y.{name}"] for name in OUTPUTS}
        assert row.status == "ok"
        assert outputs == pytest.approx(simulate(parameters, "high-grip", [0]), abs=1e-6)


def test_the_octave_example_optimises(octave):
    result = simtune.run(
        OCTAVE, "out", overrides=SHORT | {"pool.backend": "inline"}, progress=False
    )
    assert result.evaluations.objective.nunique() == 3
    assert_python_agrees(result)


@pytest.mark.parametrize("engine", ["python", "octave", "simulink"])
def test_each_engine_changes_to_the_road_of_a_scenario_and_a_seed(engine, request):
    if engine != "python":
        request.getfixturevalue("octave" if engine == "octave" else "matlab")
    settings = BrakingSettings(engine=engine, stops=2)
    with started(settings, {"slip_f": 0.1}) as simulator:
        simulator.reseed(4)
        outputs = simulator.simulate({"slip_f": 0.12, "scenario": "high-grip"})
    assert outputs == pytest.approx(simulate({"slip_f": 0.12}, "high-grip", [6, 7]), abs=1e-6)


def stored(folder):
    with contextlib.suppress(simtune.StudyError):  # until the run has made its folder
        return simtune.status(folder).evaluations
    return 0


def test_the_simulink_example_optimises_on_ray_is_killed_and_resumes(matlab):
    shipped = sorted(M_FOLDER.iterdir())
    settings = [f"--set={key}={value}" for key, value in SHORT.items()]
    with start_command("run", SIMULINK, "--out", "out", *settings) as driver:
        try:
            wait_until(lambda: stored("out") or driver.poll() is not None, seconds=500)
            assert driver.poll() is None, driver.stderr.read()
            family = psutil.Process(driver.pid).children(recursive=True)
        finally:
            driver.kill()
    assert not psutil.wait_procs(family, timeout=30)[1]
    assert simtune.status("out").state == "dead"
    before = simtune.load("out").evaluations
    assert 1 <= len(before) < 3

    result = simtune.resume("out", progress=False)
    assert result.evaluations.objective.nunique() == 3
    assert set(before.seconds) < set(result.evaluations.seconds)  # those did not run again
    assert_python_agrees(result)
    assert sorted(M_FOLDER.iterdir()) == shipped


def test_without_matlab_the_simulink_example_says_what_to_do():
    if importlib.util.find_spec("matlab"):
        pytest.skip("MATLAB's engine is installed")
    refusal = command("run", SIMULINK, "--out", "out")
    assert refusal.returncode == 1
    assert "matlabengine==" in refusal.stderr and "Traceback" not in refusal.stderr
    assert "--set simulator.kind=mock" in refusal.stderr
    assert not Path("out").exists()

    mocked = run(SIMULINK, simulator__kind="mock", optimizer__iterations=1, pool__backend="inline")
    assert list(mocked.evaluations.status) == ["ok"] * 31


def test_a_cut_off_stop_is_a_failure():
    never_stops = {"slip_f": {"lower": -2, "upper": -1, "default": -1}}
    never_stops |= {"slip_r": never_stops["slip_f"], "v_off": {"lower": 0, "default": 0}}
    with pytest.raises(simtune.JobError, match="The car had not stopped"):
        run(EXAMPLES / "braking.toml", parameters=never_stops, pool__backend="inline")
