"""Which folder a job takes, what it may touch there, and what it says about it."""

import json
import shutil
from pathlib import Path

import pytest

import simtune
from tests.harness.studies import STUDY, calls, command, run, write_study
from tests.simulink_bridge.seats import write

MOCK = {"simulator__kind": "mock"}


def test_the_users_files_in_a_results_folder_stay_as_they_are():
    names = ("logs/drive.log", "logs/seat-belt.log", ".notes.1.draft", "figures/plan.png")
    files = [write(name, "1\n" * 2_500_000) for name in names]
    study = write_study()
    run(study, ".", report=True)
    assert len(run(study, ".", optimizer__iterations=6).evaluations) == 37
    assert [file.stat().st_size for file in files] == [5_000_000] * len(files)


@pytest.mark.parametrize("name", ["comparison.csv", "figures/progress.svg", "logs/ray.log"])
def test_a_folder_with_files_of_our_names_is_not_taken(name):
    file = write(f"out/{name}", "precious")
    with pytest.raises(simtune.StudyError, match=f"holds {name}"):
        run(write_study(folder=Path("car")))
    assert file.read_text().strip() == "precious"


def test_two_studies_of_one_name_get_a_default_folder_each():
    small = write_study("return (p['a'] - 1) ** 2", Path("small"))
    truck = write_study("return (p['a'] + 1) ** 2", Path("truck"))
    folders = [run(study, None).folder for study in (small, truck, small, truck)]
    assert folders == [Path("runs/study"), Path("runs/truck-study")] * 2
    assert simtune.load("runs/truck-study").best.parameters["a"] < 0


def test_a_copied_project_keeps_its_default_folder(monkeypatch):
    write_study(folder=Path("here"))
    monkeypatch.chdir("here")
    run("study.toml", None)
    shutil.copytree(".", "../there")
    monkeypatch.chdir("../there")
    assert run("study.toml", None).folder == Path("runs/study")
    assert len(calls(Path("here"))) == 31


def test_the_same_study_from_another_working_directory_goes_on(tmp_path, monkeypatch):
    study = write_study(folder=Path("car")).absolute()
    for place, iterations in (("a", 2), ("b", 3)):
        (tmp_path / place).mkdir()
        monkeypatch.chdir(tmp_path / place)
        result = run(study, None, optimizer__iterations=iterations)
    assert result.folder == tmp_path / "a/runs/study"
    assert len(calls(Path("car"))) == len(simtune.load("runs/study").evaluations) == 19


def test_a_job_says_first_whether_it_starts_resumes_or_has_finished(capsys):
    study = write_study()
    for iterations, words in [(2, "Starting"), (3, "after iteration 2"), (3, "already finished")]:
        simtune.run(study, "out", overrides={"optimizer.iterations": iterations})
        assert words in capsys.readouterr().err.splitlines()[0]


@pytest.mark.parametrize(("kind", "name"), [("mock", "the mock"), ("bbob", "BBOB function 1")])
def test_a_stand_ins_results_say_so_in_every_file_and_keep_out_of_the_real_folder(kind, name):
    study = write_study()
    result = run(study, None, simulator__kind=kind, objective__replicates=2, report=True)
    assert result.folder == Path(f"runs/study-{kind}")
    files = [f for f in result.folder.rglob("*.*") if f.suffix not in (".lock", ".log", ".sqlite")]
    assert {file.suffix for file in files} == {".csv", ".json", ".m", ".html", ".svg"}
    assert [file for file in files if name not in file.read_text("utf-8")] == []
    assert name in result.summary() and name in simtune.status(result.folder).summary()
    assert "stand_in" not in json.loads((run(study, None).folder / "best.json").read_text())


@pytest.mark.parametrize("source", ["fake", "fake/evaluations.csv"])
def test_a_real_study_takes_no_results_of_the_mock(source):
    study = write_study()
    run(study, "fake", **MOCK)
    with pytest.raises(simtune.StudyError, match="results of the mock, not of a real model"):
        run(study, warm_start=source)
    run(study, "rehearsal", warm_start=source, **MOCK)
    with pytest.raises(simtune.StudyError, match="results of the mock"):
        simtune.landscape(study, "land", overrides={"landscape.table": "fake/evaluations.csv"})


def test_a_warm_start_names_the_parameters_that_start_anew(caplog):
    run(write_study("return p['b']"), "old")
    run(write_study("return p['b']", study=STUDY.replace("\na =", "\nA =")), warm_start="old")
    assert "start anew at their defaults: A" in caplog.text


def test_a_run_with_nothing_feasible_exits_with_3():
    limit = "[constraints]\nlow = { output = 'value', at_most = -1 }\n"
    ended = command("run", write_study(study=STUDY + limit))
    assert ended.returncode == 3 and "No feasible" in ended.stdout


@pytest.mark.parametrize("name", ["report.html", "figures/progress.svg"])
def test_a_report_overwrites_no_file_of_the_users(name):
    study = write_study(folder=Path("car"))
    run(study)
    file = write(f"doc/{name}", "precious")
    with pytest.raises(simtune.StudyError, match=f"did not write doc/{name}"):
        simtune.report("out", "doc")
    assert file.read_text().strip() == "precious"
    for _ in range(2):
        simtune.report("out", "car/doc")
    assert len(run(study, optimizer__iterations=6).evaluations) == 37  # no change of the model


def test_a_report_that_the_user_put_beside_the_results_stays():
    study = write_study()
    run(study)
    file = write("out/report.html", "precious")
    run(study, optimizer__iterations=6)
    with pytest.raises(simtune.StudyError, match=r"did not write out/report\.html"):
        run(study, optimizer__iterations=7, report=True)
    assert file.read_text().strip() == "precious"


def test_a_moved_project_goes_on_in_its_own_folder_from_anywhere(monkeypatch):
    write_study(folder=Path("here"))
    with monkeypatch.context() as inside:
        inside.chdir("here")
        run("study.toml", None)
    Path("here").rename("there")
    assert run("there/study.toml", None).folder == Path("there/runs/study").absolute()
