"""`simtune landscape`, as a user calls it."""

import csv
import math
from pathlib import Path

import ioh
import numpy as np
import pandas as pd
import pytest
from scipy.stats import qmc

import simtune
from simtune.jobs.landscape.references import values_at
from simtune.pool.pool import GATHER_SECONDS
from tests.harness.studies import BOWL, STUDY, calls, command, outside, write_study

SMALL = STUDY + "\n[landscape]\nsamples = 32\nresamples = 0\n"
LOG_C = SMALL.replace(
    "c = { lower = -2, upper = 2, default = 0 }",
    'c = { lower = 0.01, upper = 100, default = 1, scale = "log" }',
)


def landscape(study, out="out", **overrides):
    """`landscape__samples=64` stands for `--set landscape.samples=64`."""
    dotted = {key.replace("__", "."): value for key, value in overrides.items()}
    return simtune.landscape(study, out, overrides=dotted, progress=False)


def distances(result):
    return result.distances["distance"].to_numpy()


def table_study(table, **more):
    Path("samples.csv").write_text(table, encoding="utf-8")
    box = {"lower": -2, "upper": 2}
    settings = {"table": "samples.csv", "resamples": 0}
    return simtune.Study(parameters={"a": box, "b": box}, landscape=settings, report=False, **more)


def test_an_unseen_instance_finds_its_own_function():
    study = simtune.Study(
        simulator={"kind": "bbob", "function": 5, "instance": 40, "dimension": 4},
        landscape={"samples": 128, "resamples": 2, "blends": 1},
        pool={"backend": "inline"},
        report=False,
    )
    result = landscape(study)
    nearest, farthest = result.ranking[0], result.ranking[-1]
    assert (nearest.name, nearest.function, nearest.places) == ("f5", 5, (1, 1))
    assert (nearest.share_within(1), farthest.share_within(3)) == (1, 0)
    assert nearest.distance < 2 * nearest.spread < farthest.distance
    (blend,) = (match.function for match in result.ranking if match.name == "blend1")
    assert sum(blend.weights) == pytest.approx(1)
    assert result.features.shape == (1 + 25 * 5, 2 + 68)
    assert "pca.expl_var.cov_x" not in result.kept_features
    assert simtune.load("out").ranking == result.ranking
    distances = result.distances.assign(stand_in="BBOB function 5")
    pd.testing.assert_frame_equal(pd.read_csv("out/distances.csv"), distances)
    assert pd.read_csv("out/ranking.csv")["function"].tolist() == [m.name for m in result.ranking]
    assert pd.read_csv("out/features.csv").drop(columns="stand_in").shape == result.features.shape


def test_references_are_iohs_functions():
    x = np.random.default_rng(0).uniform(-5, 5, (9, 3))
    expected = [ioh.get_problem(17, instance, 3)(x) for instance in range(5)]
    assert values_at(x, 17) == pytest.approx(np.array(expected))


def test_the_command_runs_on_ray_and_keeps_out_of_the_runs_folder():
    study = write_study(study=SMALL.replace('backend = "inline"', "workers = 2"))
    done = command("landscape", study)
    assert done.returncode == 0, done.stderr
    assert "From 32 samples, of which 0 failed" in done.stdout
    status = simtune.status("runs/study-landscape")
    assert (status.job, status.state, status.evaluations) == ("landscape", "finished", 33)


def test_more_samples_extend_the_same_sobol_sequence_and_repeat_nothing():
    study = write_study(study=LOG_C)
    landscape(study, landscape__samples=40)
    result = simtune.resume("out", overrides={"landscape.samples": 64}, progress=False)
    assert len(calls()) == 65
    sobol = qmc.Sobol(3, rng=3).random(64)
    sampled = result.evaluations.query("role == 'sample'")
    assert sampled["x.a"].to_numpy() == pytest.approx(4 * sobol[:, 0] - 2)
    assert np.log10(sampled["x.c"].to_numpy()) == pytest.approx(4 * sobol[:, 2] - 2)
    assert result.best.objective == sampled["objective"].min()
    assert result.baseline.objective == 2.25

    again = landscape(study, landscape__samples=64, landscape__scaling="minmax")
    assert len(calls()) == 65
    assert distances(again).max() < math.sqrt(len(again.kept_features)) < distances(result).max()
    with pytest.raises(simtune.StudyError, match=r"landscape\.samples was 64 and may only grow"):
        landscape(study)


def test_units_scales_and_the_goal_do_not_change_the_answer():
    plain = landscape(write_study(study=SMALL))
    body = "import math; p['c'] = math.log10(p['c'])\n" + BOWL.replace("return", "y =")
    other = write_study(
        body + "\nreturn 5 - 1000 * y",
        Path("other"),
        LOG_C,
    )
    changed = landscape(other, "changed", objective__goal="maximize")
    assert distances(changed) == pytest.approx(distances(plain))
    assert changed.best.id == plain.best.id


def test_failed_samples_are_counted_and_left_out_and_an_export_can_stand_in():
    study = write_study("if p['a'] > 1: raise ValueError('spun')\n" + BOWL, study=SMALL)
    result = landscape(study)
    assert (len(result.failures), result.analysis["points"]) == (8, 24)
    assert "32 samples, of which 8 failed" in result.summary()

    reread = landscape(study, "reread", landscape__table="out/evaluations.csv")
    assert len(calls()) == 33
    assert reread.ranking == result.ranking
    assert (len(reread.failures), reread.baseline.objective) == (8, 1.25)


def test_a_broken_model_stops_at_the_baseline():
    with pytest.raises(simtune.JobError, match=r"The baseline .* failed"):
        landscape(write_study("raise ValueError('no model')", study=SMALL))
    assert len(calls()) == 1


def test_a_round_of_failures_stops_the_job_and_a_resume_repeats_it():
    outage = "if 5 < len(open(CALLS).readlines()) and (OUTSIDE / 'down').exists(): raise OSError\n"
    (outside() / "down").touch()
    with pytest.raises(simtune.JobError, match="OSError"):
        landscape(write_study(outage + BOWL, study=SMALL))
    assert 25 <= len(calls()) <= 26  # one may have been under way
    unfinished = simtune.load("out")
    assert "The ranking comes once the job has finished" in unfinished.summary()
    with pytest.raises(simtune.JobError, match="no ranking yet"):
        _ = unfinished.ranking

    (outside() / "down").unlink()
    result = simtune.resume("out", progress=False)
    assert (len(result.samples), result.failures) == (32, [])


def test_ctrl_c_loses_and_repeats_nothing():
    press = (
        "if len(open(CALLS).readlines()) == 9:\n"
        f"    signal.raise_signal(signal.SIGINT); time.sleep({2 * GATHER_SECONDS})\n"
    )
    with pytest.raises(KeyboardInterrupt):
        landscape(write_study(press + BOWL, study=SMALL))
    status = simtune.status("out")
    assert (status.state, status.unit, status.done) == ("interrupted", "sample", 8)
    assert len(simtune.resume("out", progress=False).samples) == 32
    assert len(calls()) == 33


def test_parameters_that_reach_nothing_stop_the_job_early():
    study = write_study(f"time.sleep({GATHER_SECONDS / 4}); return 4.0", study=SMALL)
    with pytest.raises(simtune.JobError, match=r"returned the same value, 4\.0"):
        landscape(study)
    assert len(calls()) <= 26  # the baseline, a round, and what shared a commit with its end
    with pytest.raises(simtune.JobError, match="describes no landscape: every sample has the same"):
        landscape(study, optimizer__keep_going=True)


def test_one_parameter_is_refused_before_any_simulation():
    study = simtune.Study(simulator={"kind": "mock"}, parameters={"a": {"lower": 0, "upper": 1}})
    with pytest.raises(simtune.StudyError, match="from 2 to 100"):
        landscape(study)
    assert not Path("out").exists()


def test_a_plain_table_needs_no_simulator_and_is_read_again_when_it_changes():
    x = np.random.default_rng(0).uniform(-2, 2, (40, 2))
    text = "b,note,a,lap\n" + "".join(f"{b},hello,{a},{a * a + b}\n" for a, b in x)
    result = landscape(table_study(text, objective={"output": "lap"}))
    assert result.baseline is None
    assert list(result.best.parameters.values()) == min(x.tolist(), key=lambda p: p[0] ** 2 + p[1])

    longer = landscape(table_study(text + "0,,0,\n", objective={"output": "lap"}))
    assert (len(longer.samples), len(longer.failures)) == (41, 1)
    with Path("out/evaluations.csv").open() as stream:
        assert list(csv.DictReader(stream))[-1]["status"] == "error"


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("", "is empty"),
        ("c;b;objective\n", "no column 'x.a' or 'a'. Its columns are 'c', 'b', 'objective'"),
        ("a,b\n", "no column 'objective'"),
        ("a,b,b,objective\n", "more than one column 'b'"),
        ("a,b,objective\n0,0,1\n\n0,1,5,2\n", "line 4: 4 cells under a header of 3"),
        ("a,b,objective\n0,0,fast\n", "line 2: objective is 'fast'"),
        ("a,b,objective\n0,3,1\n", r"line 2: b is 3.0, not within \[-2.0, 2.0\]"),
        ("a,b,objective\n,0,1\n", "line 2: a is ''"),
    ],
)
def test_a_faulty_table_is_explained(table, cause):
    with pytest.raises(simtune.StudyError, match=cause):
        landscape(table_study(table))
    assert not Path("out").exists()


def test_a_table_with_too_few_rows_is_the_studys_fault():
    with pytest.raises(simtune.StudyError, match="16 distinct points must have a value, but 1 do"):
        landscape(table_study("a,b,objective\n0,0,1\n"))
