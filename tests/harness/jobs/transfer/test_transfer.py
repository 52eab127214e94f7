import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import simtune
from simtune.jobs.reproduce.paper_claims import on_the_fronts
from simtune.jobs.reproduce.paper_fronts import LONGEST, SHORTEST
from simtune.jobs.transfer.plan import ComparedSet
from simtune.jobs.transfer.result import TransferResult
from tests.harness.studies import BOWL, STUDY, calls, command, outside, repeatable, write_study

TRANSFER = f"""{STUDY}
[landscape]
samples = 64
resamples = 2

[tuning]
trials = 24
runs = 4
unseen_instances = 10

[transfer]
references = 1
functions = [2]
runs = 3
"""

STOP_AT_CALL = """\
call = len(open(CALLS).readlines())
if (OUTSIDE / f'stop-{call}').exists(): raise KeyboardInterrupt
"""


def transfer(study, out="out", **overrides):
    dotted = {key.replace("__", "."): value for key, value in overrides.items()}
    return simtune.transfer(study, out, overrides=dotted, progress=False)


def test_one_command_does_the_whole_study_on_the_mock():
    mock = ["--set", "simulator.kind=mock", "--set", "report=true"]
    ended = command("transfer", write_study(study=TRANSFER), "--out", "out", *mock)
    assert ended.returncode == 0, ended.stderr
    start, cost = ended.stderr.splitlines()[:2]
    assert start == "Starting `simtune transfer` anew in out. It uses the mock, not a real model."
    assert cost.startswith("This study takes up to 425 simulations: 65 for the landscape")
    result, table = simtune.load("out"), pd.read_csv("out/comparison.csv")
    nearest = simtune.load("out/landscape").ranking[0].name
    assert set(table.set) == {"default", "tuned on f1", "tuned on f2", f"tuned on {nearest}"}
    assert result.outcomes[1].compared_set.config == simtune.preset("out/tuning/f1/presets/5.json")

    runs = pd.read_csv("out/evaluations.csv").groupby("run").objective.min()
    finals = np.minimum(runs[1:], runs[0]).to_numpy().reshape(3, len(table))
    assert list(table["mean"]) == pytest.approx(finals.mean(axis=0))
    paired = stats.ttest_rel(finals[:, 0], finals[:, 1]).confidence_interval(
        1 - 0.05 / (len(table) - 1)
    )
    assert tuple(table.loc[1, ["over_default.low", "over_default.high"]]) == pytest.approx(paired)
    sobol_gain = runs[0] - simtune.load("out/landscape").best.objective
    assert list(table.sobol_ratio) == pytest.approx((runs[0] - finals.mean(axis=0)) / sobol_gain)

    assert result.verdict() in ended.stdout
    figures = {file.stem for file in Path("out/figures").iterdir()}
    assert figures == {"comparison", "gains", "landscape", "sample", "front", "seats"}
    for stage in ("out/landscape", "out/tuning/f1"):
        assert "<img" in simtune.report(stage).read_text("utf-8")


def test_it_resumes_in_any_stage_and_more_runs_extend_it():
    study = write_study(STOP_AT_CALL + BOWL, study=TRANSFER)
    for call in (30, 150):
        (outside() / f"stop-{call}").touch()
        with pytest.raises(KeyboardInterrupt):
            transfer(study, transfer__runs=2)
        assert "no verdict yet" in simtune.report("out").read_text("utf-8")
    simtune.resume("out", progress=False)
    extended = transfer(study)
    assert len(calls()) == 65 + len(extended.evaluations) + 2
    whole = transfer(write_study(folder=Path("whole"), study=TRANSFER), "whole/out")
    assert extended.comparison.equals(whole.comparison)

    def by_run(result):
        return repeatable(result).sort_values(["run", "id"], ignore_index=True).drop(columns="id")

    assert by_run(extended).equals(by_run(whole))


def test_a_fault_in_a_later_stage_is_refused_before_any_simulation():
    with pytest.raises(simtune.StudyError, match="unknown preset"):
        transfer(write_study(study=TRANSFER), transfer__presets=["atuo"])
    assert not calls()


@pytest.mark.parametrize("goal", ["minimize", "maximize"])
@pytest.mark.parametrize(
    ("tuned", "verdict"),
    [
        ([3.9, 5.1, 6.0], "tuned on f1 beat the default by 1 ("),
        ([6.1, 6.9, 8.0], "no tuned set beat the default"),
        ([6.0, 4.0, 7.0], "no measurable difference"),
    ],
)
def test_the_verdict_follows_the_paired_differences(goal, tuned, verdict):
    study = simtune.Study(objective={"goal": goal})
    finals = {("default", "untuned"): [5.0, 6.0, 7.0], ("tuned on f1", "sphere"): tuned}
    curves = {
        ComparedSet(*who, 1, simtune.CMAConfig()): study.objective.sign
        * np.array([[9.0] * 3, ends]).T
        for who, ends in finals.items()
    }
    assert verdict in TransferResult(Path(), study, None, None, None, curves).verdict()


def test_a_claim_of_the_paper_holds_only_if_every_case_does():
    level = {
        "default": 5,
        "tuned on f1": 4,
        "tuned on f17": 3,
        "tuned on f21": 5,
        SHORTEST: 6,
        LONGEST: 4,
    }
    scores = [
        {"function": f, "line": line, "iterations": n, "utilities": [u, u + 1]}
        for f in (17, 21)
        for line, u in level.items()
        for n in (10, 40, 140)
    ]
    assert [claim.held for claim in on_the_fronts(scores)] == [False, True, False, True, False]


def test_the_papers_experiments_run_in_small():
    small = {
        "parameters": {"slip_f": {}, "dump_rate_f": {}, "ramp_f": {}},
        "simulator.stops": 1,
        "landscape.samples": 32,
        "tuning.trials": 12,
        "transfer.budgets": (2, 3),
        "pool.seats": 6,
        "pool.backend": "inline",
    }
    result = simtune.reproduce_paper("out", quick=True, overrides=small, progress=False)
    assert len(result.claims) == 14
    shutil.move("out", "moved")
    assert simtune.resume("moved").claims == result.claims
    assert result.verdict().replace("'", "&#39;") in Path("moved/report.html").read_text("utf-8")


def test_a_tuning_made_alone_serves_as_the_stage_of_a_transfer():
    study = write_study(study=TRANSFER)
    alone = simtune.read_study(study).tuning.model_dump() | {"dimension": 3, "budgets": [5]}
    bare = simtune.Study(seed=3, report=False, tuning=alone, pool={"seats": 6})
    config = simtune.tune(bare, "out/tuning/f1", progress=False).configs[5]
    result = transfer(study, transfer__references=0, transfer__functions=[], transfer__runs=2)
    assert [outcome.compared_set.config for outcome in result.outcomes][1:] == [config]
