"""A run from the outside: its results, its failures, and what a resume accepts."""

import contextlib
import json
import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from filelock import FileLock

import simtune
from simtune.core.records import Evaluation
from simtune.jobs.run.job import CHOSEN_CONFIG
from simtune.search.matlab_script import matlab_script
from simtune.store.store import read_store
from tests.harness.studies import BOWL, STUDY, calls, command, outside, repeatable, run, write_study

BROKEN_AFTER = """
if (OUTSIDE / 'broken').exists() and len(open(CALLS).readlines()) > {}:
    raise OSError('the share is offline')
"""


def test_a_run_is_the_ask_tell_loop_from_the_default_calibration():
    table = run(write_study(), optimizer__iterations=30).evaluations
    es = simtune.CMAES([-2] * 3, [2] * 3, "default", iterations=30, seats=6, x0=[0] * 3, seed=3)
    asked = [np.zeros((1, 3))]
    while not es.done:
        asked.append(x := es.ask())
        es.tell((x[:, 0] - 1) ** 2 + (x[:, 1] + 0.5) ** 2 + x[:, 2] ** 2)
    assert np.array_equal(table[["x.a", "x.b", "x.c"]], np.vstack(asked))
    assert list(table.role[:2]) == ["baseline", "search"]
    assert list(table.iteration) == [0, *np.repeat(range(1, 31), 6)]
    assert table.objective.min() < 1e-3


def test_the_files_the_result_and_the_command_agree():
    ended = command("run", write_study())
    result = simtune.load("runs/study")
    exported = pd.read_csv("runs/study/evaluations.csv")
    columns = "id iteration role status objective seconds x.a x.b x.c y.value"
    assert list(exported.columns) == columns.split()
    pd.testing.assert_frame_equal(exported, result.evaluations, rtol=1e-13)
    best = json.loads(Path("runs/study/best.json").read_text())
    assert (best["objective"], best["baseline"]) == (result.evaluations.objective.min(), 1.25)
    assert ended.returncode == 0 and f"{best['objective']:.6g}" in ended.stdout
    status = json.loads(command("status", "runs/study", "--json", "--watch").stdout)
    assert (status["state"], status["done"], status["evaluations"]) == ("finished", 5, 31)


def test_maximising_mirrors_minimising():
    low = run(write_study(), "low")
    high = run(
        write_study(f"return -({BOWL.removeprefix('return ')})"), "high", objective__goal="maximize"
    )
    assert (high.best.parameters, high.best.objective) == (low.best.parameters, -low.best.objective)


def test_a_function_object_can_be_the_simulator():
    def study(function):
        return simtune.Study(
            simulator={"kind": "python", "function": function},
            parameters={"k": {"lower": 1e-3, "upper": 1e3, "scale": "log"}},
            pool={"seats": 6, "backend": "inline"},
        )

    result = run(study(lambda p: np.log(p["k"] / 0.02) ** 2), optimizer__iterations=20)
    assert result.best.parameters["k"] == pytest.approx(0.02, rel=1e-2)
    with pytest.raises(simtune.StudyError, match=r"simulator\.function was"):
        run(study(lambda p: p["k"]))
    with pytest.raises(simtune.StudyError, match=r"calling simtune\.run again"):
        simtune.resume("out")


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        ("raise ValueError('diverged')", "error", "ValueError: diverged (sim.py, line 4)"),
        ("raise SystemExit(3)", "error", "SystemExit"),
        ("return float('nan')", "error", "value is nan"),
        ("return -float('inf')", "error", "value is -inf"),
        ("return None", "error", "should be one number"),
        ("time.sleep(60)", "timeout", "no result after 0.3 s"),
    ],
)
def test_a_candidates_fault_is_stored_and_never_best(fault, status, message):
    result = run(write_study(f"if p['a'] > 0.9: {fault}\n{BOWL}"), pool__timeout=0.3)
    table = result.evaluations
    assert list(table.status) == [status if a > 0.9 else "ok" for a in table["x.a"]]
    assert result.failures and all(message in failure.message for failure in result.failures)
    assert result.best.parameters["a"] <= 0.9
    assert message in simtune.status("out").summary()


@pytest.mark.parametrize(("good_calls", "what"), [(0, "The baseline"), (13, "iteration 3")])
def test_a_failed_round_stops_the_run_and_is_repeated_on_resume(good_calls, what):
    study = write_study(BROKEN_AFTER.format(good_calls) + BOWL)
    (outside() / "broken").touch()
    for _ in range(2):
        with pytest.raises(simtune.JobError, match=rf"(?s){what}.*the share is offline"):
            run(study)
    assert simtune.status("out").state == "failed"
    (outside() / "broken").unlink()
    assert repeatable(simtune.resume("out", progress=False)).equals(repeatable(run(study, "clean")))


def test_a_model_whose_baseline_failed_may_be_edited():
    ended = command("run", write_study("return p['typo']"), "--out", "out")
    assert ended.returncode == 1 and "KeyError: 'typo'" in ended.stderr
    assert set(run(write_study()).evaluations.status) == {"ok"}


def test_keep_going_ranks_a_failed_iteration_last():
    study = write_study(f"if 7 < len(open(CALLS).readlines()) <= 13: return None\n{BOWL}")
    assert len(run(study, optimizer__keep_going=True).failures) == 6


def test_one_seat_survives_a_failed_candidate():
    study = write_study(f"if len(open(CALLS).readlines()) == 3: return None\n{BOWL}")
    result = run(study, pool__seats=1, optimizer__iterations=12)
    assert (len(result.failures), len(result.evaluations)) == (1, 13)


def test_parameters_that_reach_nothing_stop_the_run_at_once():
    with pytest.raises(simtune.JobError, match=r"All 6 candidates returned the same value, 4\.0"):
        run(write_study("return 4"))
    assert len(calls()) == 7


def test_a_plateau_ends_the_run_with_its_best():
    result = run(write_study("return max(0, 0.2 - p['a'])"), optimizer__iterations=200)
    assert (result.stop_reason, result.best.objective) == ("flat", 0)
    assert len(calls()) < 300


def test_the_same_command_again_simulates_nothing_and_more_iterations_extend():
    study = write_study()
    first = run(study)
    assert repeatable(run(study)).equals(repeatable(first))
    extended = run(
        study, optimizer__iterations=8, pool__retries=0, pool__timeout="1h", pool__workers=3
    )
    assert len(calls()) == 1 + 8 * 6
    assert repeatable(extended).equals(repeatable(run(study, "whole", optimizer__iterations=8)))


@pytest.mark.parametrize("structure", ["00001000001", "01101011112", "11111111022", 10010110120])
def test_any_structure_keeps_to_its_seats_and_resumes_mid_generation(structure):
    stop = "if len(open(CALLS).readlines()) % 37 == 0: raise KeyboardInterrupt\n"
    settings = {"optimizer__preset": structure, "optimizer__iterations": 40, "pool__seats": 3}
    study, result = write_study(stop + BOWL), None
    while result is None:
        with contextlib.suppress(KeyboardInterrupt):
            result = run(study, **settings)
    assert len(calls()) > len(result.evaluations) > 74
    assert result.evaluations.iteration.value_counts().max() == 3
    assert result.evaluations.iteration.max() <= 40
    whole = run(write_study(folder=Path("whole")), "whole/out", **settings)
    assert repeatable(result).equals(repeatable(whole))


def test_auto_moves_on_to_the_settings_of_a_larger_budget():
    study = simtune.Study(simulator={"kind": "bbob", "function": 8}, pool={"backend": "inline"})
    short = run(study, optimizer__iterations=10)
    longer = run(study, optimizer__iterations=30)
    assert repeatable(longer)[:301].equals(repeatable(short))
    assert longer.best.objective < short.best.objective
    with read_store(Path("out")) as store:
        stored = store.get(CHOSEN_CONFIG).config
    assert stored == simtune.preset("auto", iterations=30, has_start=True) != short.study.config()


def test_an_offset_in_the_objective_does_not_end_a_run_above_its_rounding_floor():
    study = simtune.Study(simulator={"kind": "bbob"}, pool={"backend": "inline"})
    best = run(study, optimizer__preset="paper/f1-140", optimizer__iterations=140).best
    assert best.objective - 79.48 < 1e-12  # the optimum of f1's first instance


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seed = 3", "seed = 4", "seed was 3 and is now 4"),
        ("seats = 6", "seats = 7", "pool.seats was 6 and is now 7"),
        ("iterations = 5", "iterations = 4", "optimizer.iterations was 5 and may only grow"),
        ("iterations = 5", "iterations = 5\nsigma0 = 0.1", "sigma0 was not set and is now 0.1"),
        ("c = { lower = -2", "c = { lower = -1", "parameters.c.lower was -2.0 and is now -1.0"),
        ("[optimizer]", "d = { lower = 0, upper = 1 }\n[optimizer]", "parameters.d was not set"),
    ],
)
def test_a_changed_study_is_named_and_refused(old, new, message):
    run(write_study())
    before = Path("out/study.sqlite").read_bytes()
    with pytest.raises(simtune.StudyError) as caught:
        run(write_study(study=STUDY.replace(old, new)))
    assert message in str(caught.value)
    assert Path("out/study.sqlite").read_bytes() == before


def test_a_changed_model_is_refused_unless_accepted():
    study = write_study(f"import tyre\n{BOWL}")
    Path("tyre.py").write_text("GRIP = 1")
    run(study)
    Path("tyre.py").write_text("GRIP = 0.9")
    with pytest.raises(simtune.StudyError, match=r"tyre\.py has changed"):
        simtune.resume("out")
    more = {"optimizer.iterations": 6}
    assert len(simtune.resume("out", overrides=more, accept_model_change=True).evaluations) == 37


def test_a_models_folder_may_hold_its_study_and_its_results():
    study = Path("study.toml")
    study.write_text(
        STUDY.replace('"python"\nfunction = "sim.py:simulate"', '"mock"\ndepends_on = ["."]')
    )
    simtune.check(study, "runs/a", say=str)
    run(study, "runs/a")
    study.write_text(study.read_text().replace("iterations = 5", "iterations = 6"))
    assert len(run(study, "runs/a").evaluations) == 37
    Path("runs/tyre.mat").touch()
    with pytest.raises(simtune.StudyError, match=r"runs/tyre\.mat is new"):
        run(study, "runs/a")


def test_a_project_may_move():
    run(write_study(folder=Path("here")), "here/out")
    shutil.move("here", "there")
    assert len(run("there/study.toml", "there/out", optimizer__iterations=6).evaluations) == 37
    assert len(calls(Path("here"))) == 37


def test_a_second_writer_is_refused():
    study = write_study()
    run(study)
    with FileLock("out/study.lock"):
        assert simtune.status("out").state == "running"
        with pytest.raises(simtune.StudyError, match="already running"):
            run(study)


def test_results_without_a_store_are_not_overwritten():
    Path("out").mkdir()
    Path("out/best.json").write_text("precious")
    with pytest.raises(simtune.StudyError, match="never overwrites"):
        run(write_study())
    assert Path("out/best.json").read_text() == "precious"


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        ("PRAGMA user_version = 99", "Upgrade simtune"),
        ("PRAGMA application_id = 0", "not written by simtune"),
        (lambda data: data[: len(data) // 2], "is damaged"),
        (lambda data: b"x" * len(data), "is damaged"),
    ],
)
def test_a_newer_foreign_or_damaged_store_is_refused_untouched(spoil, message):
    study, store = write_study(), Path("out/study.sqlite")
    run(study)
    if callable(spoil):
        store.write_bytes(spoil(store.read_bytes()))
    else:
        sqlite3.connect(store).execute(spoil).connection.close()
    before = store.read_bytes()
    for opening in (lambda: run(study), lambda: simtune.load("out"), lambda: simtune.status("out")):
        with pytest.raises(simtune.StudyError, match=message):
            opening()
    assert store.read_bytes() == before


def test_best_m_follows_the_studys_targets():
    targets = {
        "kp": "ctrl.gains(2,3)",
        "f": {"block": "car/EventLoop's filter", "parameter": "Gain"},
    }
    study = simtune.Study(simulator={"kind": "simulink", "model": "car.slx", "targets": targets})
    best = Evaluation(7, 0, 1, "search", {"kp": 0.1, "f": 2.5}, "ok", 1.0, {}, "", 0.0, 0)
    assert matlab_script(study, best, best).splitlines()[2:] == [
        "ctrl.gains(2,3) = 0.1;",
        "set_param('car/EventLoop''s filter', 'Gain', '2.5');",
    ]


def test_hostile_names_stay_text():
    names = ["=cmd|' /C calc'!A0", "a'); system('x');\nquit", "end", "ctrl.kp"]
    study = simtune.Study(
        simulator={"kind": "mock"},
        parameters={name: {"lower": 0, "upper": 1} for name in names},
        pool={"seats": 4, "backend": "inline"},
    )
    best = run(study, optimizer__iterations=1).best
    code = [line for line in Path("out/best.m").read_text().splitlines() if line[0] != "%"]
    assert code[0].startswith("warning('simtune:standIn'")
    assert code[1:] == [f"ctrl.kp = {best.parameters['ctrl.kp']!r};"]
    assert list(pd.read_csv("out/evaluations.csv").columns[6:10]) == [f"x.{name}" for name in names]


def test_candidates_that_all_differ_alike_from_the_baseline_are_no_alarm():
    result = run(write_study("return 0.5 * (p['a'] == 0)"), stop__target=0)
    assert (result.best.objective, result.stop_reason) == (0, "target")


def test_an_extended_run_keeps_no_report_of_its_old_answer():
    study = write_study()
    assert "see report.html and best.json" in run(study, report=True).summary()
    assert "report.html" not in run(study, optimizer__iterations=9).summary()
    assert not Path("out/report.html").exists()
