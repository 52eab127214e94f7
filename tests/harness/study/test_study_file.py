import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import simtune
from simtune.study.parameters import Parameter
from simtune.study.reading import parse_overrides
from tests.harness.studies import STUDY, command, run, write_study


def fault_in(text):
    with pytest.raises(simtune.StudyError) as caught:
        run(write_study(study=text))
    assert not Path("out").exists()
    return str(caught.value)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seats", "saets", "line 17: pool.saets: unknown key; did you mean 'seats'?"),
        ("[pool]", "[pools]", "line 16: pools: unknown key; did you mean 'pool'?"),
        ("function", "funtion", "line 5: simulator.funtion: unknown key; did you mean 'function'?"),
        (
            '"python"',
            '"pyhton"',
            "line 4: simulator.kind: no simulator 'pyhton'; did you mean 'python'?",
        ),
        ('kind = "python"', "", "line 3: simulator.kind: missing"),
        (
            "b = { lower",
            "b = { lowr",
            "line 9: parameters.b.lowr: unknown key; did you mean 'lower'?",
        ),
        ("c = { lower = -2", "c = { lower = 3", "line 10: parameters.c: lower (3) must be below"),
        ("c = { lower = -2", "c = { lower = 1", "default (0) is outside [1, 2]"),
        ("c = { lower = -2", "c = { lower = nan", "parameters.c.lower: should be a finite number"),
        ("c = {", 'c = { scale = "log",', "a log scale needs bounds above zero"),
        ("c = {", "c = { step = 5,", "step (5) is wider than the range"),
        ("iterations = 5", "iterations = 0", "line 14: optimizer.iterations: should be greater"),
        ("iterations = 5", "sigma = 0.3", "unknown key 'sigma'; did you mean 'sigma0'?"),
        ("iterations = 5", "c1 = 0.8\ncmu = 0.8", "line 12: optimizer: c1 + cmu must not exceed 1"),
        ("iterations = 5", "sigma0 = 7", "sigma0: Input should be less than or equal to 1"),
        ('"default"', '"paper/f17-14"', "did you mean 'paper/f17-140'?"),
        ('"default"', '"tuned.json"', "cannot read the preset"),
        ("seats = 6", 'timeout = "5 parsecs"', "'5 parsecs' is not a duration"),
        ("seats = 6", "seats = six", "not valid TOML: Invalid value (at line 17"),
        ("sim.py:simulate", "sim.py", 'like "sim.py:simulate"'),
        ("sim.py:simulate", "gone.py:simulate", "gone.py: No such file"),
    ],
)
def test_a_fault_is_named_with_its_place(old, new, message):
    assert old in STUDY
    assert message in fault_in(STUDY.replace(old, new))


def test_all_faults_are_listed_at_once():
    text = STUDY.replace("upper = 2", "upper = -3").replace("seats", "saets")
    assert len(fault_in(text).splitlines()) == 4


def test_a_file_saved_on_windows_is_the_same_study():
    clean = simtune.read_study(write_study())
    Path("study.toml").write_text(STUDY, encoding="utf-8-sig", newline="\r\n")
    assert simtune.read_study("study.toml") == clean


def test_a_parameter_table_is_the_same_study():
    clean = simtune.read_study(write_study())
    Path("table.csv").write_text("name,lower,upper,default\na,-2,2,0\nb,-2,2,0\nc,-2,2,0\n")
    tables = STUDY[: STUDY.index("[parameters]")] + STUDY[STUDY.index("[optimizer]") :]
    assert simtune.read_study(write_study(study=f'parameters = "table.csv"\n{tables}')) == clean


def test_set_reads_toml_values_and_plain_text():
    words = ["pool.timeout=1.5min", "optimizer.active=true", "parameters.a.upper = 4", "seed=7"]
    study = simtune.read_study(write_study(), parse_overrides(words))
    assert (study.pool.timeout, study.parameters["a"].upper, study.seed) == (90, 4, 7)
    assert study.config().active


@settings(derandomize=True, max_examples=200)
@given(st.integers(1, 999), st.integers(1, 99), st.floats(1, 500), st.floats(0, 1), st.booleans())
def test_values_stay_on_a_step_and_inside_the_bounds(lower, step, steps, where, log):
    upper = (lower + step * steps + 0.001) / 1000
    scale = "log" if log else "linear"
    p = Parameter(lower=lower / 1000, upper=upper, step=step / 1000, scale=scale)
    value = p.from_axis((1 - where) * p.to_axis(p.lower) + where * p.to_axis(p.upper))
    assert p.lower <= value <= p.upper
    assert value == round(value, 3) and (round(value * 1000) - lower) % step == 0


def test_a_study_made_in_python_reports_its_faults_like_a_file():
    with pytest.raises(simtune.StudyError) as caught:
        simtune.Study(
            parameters={"a": {"lower": 5, "upper": 1}}, iterations=3, stop={"min_gain": 1}
        )
    lines = str(caught.value).splitlines()
    assert [line.split(": ")[1] for line in lines] == ["parameters.a", "stop", "iterations"]
    assert "without patience" in lines[1] and "did you mean optimizer.iterations" in lines[2]


def test_without_a_default_the_baseline_is_mid_range():
    assert Parameter(lower=1, upper=4).baseline == 2.5
    assert Parameter(lower=1, upper=4, scale="log").baseline == pytest.approx(2)


@pytest.mark.parametrize(
    "words",
    [["run", "nowhere.toml"], ["resume", "."], ["status", "nowhere"], ["init", "x"], ["frob"]],
)
def test_a_wrong_call_exits_with_2_and_no_traceback(words):
    ended = command(*words)
    assert ended.returncode == 2
    assert ended.stderr and "Traceback" not in ended.stderr


@pytest.mark.parametrize("words", [["--help"], ["run", "study.toml", "--set", "optimizer.c1=2"]])
def test_help_and_study_errors_load_nothing_heavy(words):
    write_study()
    python = [sys.executable, "-X", "importtime", "-m", "simtune"]
    report = subprocess.run([*python, *words], capture_output=True, text=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"ray", "numba", "numpy", "pandas", "scipy"}


@pytest.mark.parametrize(
    ("old", "new", "advice"),
    [
        ('"sim.py', r'"C:\Users\sim.py', "write a path with /"),
        ('"sim.py', r'"models\brake.py', "write a path with /"),
        ('"python"', "„python“", "use plain quotes"),
        ("upper = 2,", "upper = 2,5,", "write a decimal point"),
        ("upper = 2,", "upper = .5,", "digits on both sides"),
        ("report = false", "report = False", "in lower case"),
        ("seats = 6", "seats\u00a0= 6", "invisible character"),
        ("seats = 6", "timeout = 30min", "put text in quotes"),
        ("b = {", "Dämpfer = {", "put a name with accents or symbols in quotes"),
        ("b = {", "a = {", "line 9, column 43)\n  a = { lower"),
        ("seed = 3", "seed = " + "[" * 5000, "not valid TOML"),
        ("seed = 3", "#" * 1_000_000, "may hold 1 MB at most"),
        ("seats = 6", 'parameters = "t.csv"', "belongs at the top of the file"),
        (
            "b = {",
            "".join(f"p{i} = {{ lower = 0, upper = 1 }}\n" for i in range(999)) + "b = {",
            "1,000 entries at most",
        ),
        ("b = {", "".join(f"p{i} = 1\n" for i in range(20_000)) + "b = {", "and 19,960 more"),
        ("seats = 6", "seats = 1001", "less than or equal to 1000"),
    ],
    ids=lambda text: text[:20],
)
def test_a_slip_in_the_file_gets_advice(old, new, advice):
    Path("study.toml").write_text(STUDY.replace(old, new), "utf-8", newline="\r\n")
    with pytest.raises(simtune.StudyError) as caught:
        simtune.read_study("study.toml")
    assert advice in str(caught.value)
