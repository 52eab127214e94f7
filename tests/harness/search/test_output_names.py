"""The baseline fixes the objective's name, and nothing that merely looks like a number wins."""

import enum
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import simtune
from simtune.core.failures import SimulationFailed
from simtune.simulators.outputs import measure
from simtune.store.database import Database
from tests.harness.studies import STUDY, run, write_study

COST = "5 + (p['a'] + 1) ** 2 + p['b'] ** 2"
NAMED = f"{{'cost': {COST}}}"
SCENARIOS = "[scenarios.dry]\ninputs = { mu = 1 }\n[scenarios.wet]\ninputs = { mu = 0.5 }\n"


def failing_above(failure, usual=NAMED, study=STUDY):
    return write_study(f"if p['a'] > 0.3: return {failure}\nreturn {usual}", study=study)


def assert_only_those_fail(table):
    assert set(table.status[table["x.a"] > 0.3]) == {"error"}
    assert set(table.status[table["x.a"] <= 0.3]) == {"ok"}
    assert table.objective.min() >= 5


@pytest.mark.parametrize(
    "value",
    [
        *(False, True, np.False_, np.array([False]), enum.IntEnum("Status", "FAILED").FAILED),
        *(np.ma.masked, np.ma.array([3], mask=[True]), np.ma.array(3.0, mask=True)),
    ],
    ids=repr,
)
def test_a_flag_or_a_masked_value_is_never_the_objective(value):
    for returned, output in [(value, None), ({"y": value}, None), ({"y": value, "z": 1}, "y")]:
        with pytest.raises(SimulationFailed):
            measure(returned, output)


def test_a_flag_is_kept_beside_the_objective_and_a_masked_value_is_nan():
    assert measure({"ok": True, "y": np.ma.array([2.0])}, None)["outputs"] == {"ok": 1, "y": 2}
    outputs = measure({"y": pd.Series([2.0]), "peak": np.ma.masked}, "y")["outputs"]
    assert outputs["y"] == 2 and math.isnan(outputs["peak"])


@pytest.mark.parametrize(
    ("usual", "failure", "output"),
    [
        (NAMED, "{'converged': False}", None),
        (NAMED, "{'error_code': 3}", None),
        (NAMED, "0", None),
        (NAMED, "-1", "cost"),
        (COST, "{'error_code': 3}", None),
    ],
)
def test_another_form_than_the_baselines_is_a_failure(usual, failure, output):
    assert_only_those_fail(run(failing_above(failure, usual), objective__output=output).evaluations)


@pytest.mark.parametrize("is_stored", [True, False])
def test_the_name_holds_across_a_resume_also_in_a_folder_that_lacks_it(is_stored):
    study = failing_above("{'error_code': 3}", "{'cost': 6 - p['a']}")
    before = run(study, optimizer__iterations=1).evaluations
    if not is_stored:
        database = Database(Path("out/study.sqlite"))
        database.execute("DELETE FROM meta WHERE key = 'objective_forms'")
        database.close()
    assert_only_those_fail(run(study).evaluations[len(before) :])


def test_the_name_holds_in_a_landscape_and_in_scenarios():
    study = failing_above(f"0 if p['mu'] < 1 else {NAMED}", study=STUDY + SCENARIOS)
    settings = {"landscape.samples": 64, "landscape.resamples": 2}
    simtune.landscape(study, "out", overrides=settings, progress=False)
    assert_only_those_fail(pd.read_csv("out/evaluations.csv"))


def test_a_baseline_of_two_forms_fails_and_is_repeated_whole(tmp_path):
    broken = tmp_path / "broken"
    body = f"if p['mu'] == 1 and os.path.exists({str(broken)!r}): return {{'code': 3}}\n"
    study = write_study(f"{body}return {NAMED}", Path("model"), STUDY + SCENARIOS)
    broken.touch()
    with pytest.raises(simtune.JobError, match=r"'code'.*'cost'"):
        run(study)
    broken.unlink()
    assert run(study).baseline.objective == 6


def test_a_further_output_does_not_fail_a_candidate():
    result = run(failing_above(f"{{'warnings': 1, 'cost': {COST}}}"))
    assert set(result.evaluations.status) == {"ok"} and result.best.objective >= 5


def test_a_flag_may_be_limited_but_does_not_stand_in_for_a_limited_number():
    limits = '[constraints.safe]\noutput = "safe"\nat_least = 1\n'
    limits += '[constraints.peak]\noutput = "peak"\nat_most = 3\n'
    usual = f"{{'cost': {COST}, 'safe': p['a'] > -0.5, 'peak': 2}}"
    study = failing_above("{'cost': 0, 'safe': True, 'peak': False}", usual, STUDY + limits)
    result = run(study, objective__output="cost")
    assert_only_those_fail(result.evaluations)
    assert result.best.parameters["a"] > -0.5 > result.evaluations["x.a"].min()
