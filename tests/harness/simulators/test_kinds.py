"""What is particular to each simulator."""

import math
from pathlib import Path

import ioh
import numpy as np
import pytest

import simtune
from simtune.core.failures import SimulationFailed
from simtune.simulators.outputs import measure
from tests.harness.simulators import models
from tests.harness.simulators.fmu.build import build_fmu
from tests.harness.simulators.test_behaviour import SMALL, simulate
from tests.harness.studies import EXAMPLES, repeatable, run, write_study


@pytest.mark.parametrize("returned", [2, np.float32(2), np.array([[2.0]]), {"y": 2, "t": [1, 2]}])
def test_any_single_number_is_an_objective(returned):
    assert measure(returned, None)["objective"] == 2.0


@pytest.mark.parametrize(
    "returned",
    [None, "2", math.inf, -math.inf, math.nan, 2j, [1, 2], np.ones(2), {}, {"a": 1, "b": 2}],
)
def test_anything_else_is_a_failure(returned):
    with pytest.raises(SimulationFailed):
        measure(returned, None)


def test_bbob_gives_what_ioh_gives():
    study = simtune.Study(simulator={"kind": "bbob", "function": 17, "dimension": 4}, **SMALL)
    table = run(study).evaluations
    problem = ioh.get_problem(17, 1, 4)
    assert np.array_equal(
        table.objective, problem(table[["x.x1", "x.x2", "x.x3", "x.x4"]].to_numpy())
    )


def test_the_mock_stands_in_with_the_same_parameters_and_outputs():
    tiny = {"optimizer__iterations": 1, "pool__seats": 4, "pool__backend": "inline"}
    real = run(EXAMPLES / "braking.toml", "real", simulator__stops=1, **tiny)
    mock = run(EXAMPLES / "braking.toml", "mock", simulator__kind="mock", **tiny)
    assert list(mock.evaluations.columns) == list(real.evaluations.columns)
    assert mock.baseline.parameters == real.baseline.parameters


def test_the_mock_needs_none_of_the_models_files():
    study = write_study()
    Path("sim.py").unlink()
    result = run(study, simulator__kind="mock", objective__goal="maximize")
    assert result.baseline.objective < result.best.objective <= 2


def test_the_mock_returns_the_outputs_that_a_study_declares():
    outputs = {"distance": {"signal": "s"}, "peak": {"signal": "x", "reduce": "max"}}
    simulator = {"kind": "simulink", "model": "car.slx", "outputs": outputs}
    study = simtune.Study(simulator=simulator, parameters=models.PARAMETERS, **SMALL)
    assert set(run(study, simulator__kind="mock", objective__output="peak").best.outputs) == set(
        outputs
    )


def test_the_mocks_faults_and_noise_repeat():
    settings = {"kind": "mock", "noise": 0.1, "error_rate": 0.2, "crash_rate": 0.2}
    study = simtune.Study(simulator=settings, parameters=models.PARAMETERS, **SMALL)
    first, second = run(study, "first"), run(study, "second")
    assert set(first.evaluations.status) == {"ok", "error"}
    assert repeatable(first).equals(repeatable(second))
    assert "crashed" in set(run(study, "third", pool__retries=0).evaluations.status)


def test_braking_tunes_a_chosen_few_and_refuses_a_stranger():
    study = simtune.Study(simulator={"kind": "braking"}, parameters={"slip_f": {"upper": 0.2}})
    slip = study.parameters["slip_f"]
    assert (slip.lower, slip.default, slip.upper) == (0.05, 0.1, 0.2)
    stranger = {"slipf": {"lower": 0, "upper": 1}}
    with pytest.raises(simtune.StudyError, match="did you mean 'slip_f'"):
        run(simtune.Study(simulator={"kind": "braking"}, parameters=stranger, **SMALL))


def test_a_script_finds_its_neighbours_and_sees_their_edits():
    study = write_study("import table; return table.OFFSET + p['a']", Path("my model é"))
    for offset in (1, 200):
        Path("my model é/table.py").write_text(f"OFFSET = {offset}")
        assert run(study, f"out{offset}").baseline.objective == offset


def test_a_command_gets_no_shell_and_a_clean_folder():
    Path("sim.sh").write_text('ls | wc -l > ../count; mv ../count "$2"; touch litter; echo "$1"')
    words = ["sh", "./sim.sh", "$(touch pwned); *", "{output}"]
    study = simtune.Study(
        simulator={"kind": "command", "command": words}, parameters=models.PARAMETERS, **SMALL
    )
    assert [attempt.value["objective"] for attempt in simulate(study, [{}, {}])] == [1, 1]
    assert Path("out/logs/seat-0.log").read_text() == "$(touch pwned); *\n" * 2


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo diverged >&2; exit 3", "exited with 3. diverged"),
        ("true", "without writing"),
        ('echo "{oops" > "$0"', "not JSON"),
    ],
)
def test_a_failed_command_says_why(script, cause):
    settings = {"kind": "command", "command": ["sh", "-c", script, "{output}"]}
    (attempt,) = simulate(
        simtune.Study(simulator=settings, parameters=models.PARAMETERS, **SMALL), [{}]
    )
    assert attempt.status == "error" and cause in attempt.message


@pytest.mark.parametrize("kind", ["bbob", "command", "fmu", "mock", "python", "braking"])
def test_each_starter_optimises(kind):
    simtune.init(kind, "starter")
    if kind == "fmu":
        build_fmu(Path("starter/model.fmu").absolute(), 2)
    result = run("starter/study.toml", pool__backend="inline", optimizer__iterations=4)
    assert result.best.objective < result.baseline.objective
    with pytest.raises(simtune.StudyError, match="Will not overwrite"):
        simtune.init(kind, "starter")
