"""One study that uses everything at once, through every job."""

import contextlib
import json
import re
from pathlib import Path

import pandas as pd
import pytest

import simtune
from simtune.pool.pool import Pool
from simtune.store.database import Database
from simtune.store.entries import VALIDATION
from simtune.store.store import Store
from tests.harness.studies import (
    EXAMPLES,
    calls,
    repeatable,
    run,
    start_command,
    wait_until,
    write_study,
)

STUDY = """\
warm_start = "old.csv"
report = false
[simulator]
kind = "python"
function = "sim.py:simulate"
seed_input = "seed"
[parameters]
a = { lower = -2, upper = 2, default = 0 }
n = { lower = 1, upper = 40, default = 20, integer = true, scale = "log" }
s = { lower = 0, upper = 1, default = 0.5, step = 0.25 }
f = { default = 2, frozen = true }
[objective]
output = "y"
combine = "worst"
[scenarios]
dry = { inputs = { mu = 1.0 } }
wet = { inputs = { mu = 0.5 }, seeds = [1, 2] }
[constraints]
cool = { output = "heat", at_most = 0.7 }
wet = { output = "y", scenario = "wet", at_most = "baseline" }
order = { parameters = { a = 1, s = -1 }, at_most = 0 }
[optimizer]
iterations = 14
[pool]
seats = 6
backend = "inline"
[landscape]
samples = 40
resamples = 0
"""

BODY = """
import random
luck = random.Random(repr(p)).gauss(0, 0.02)
y = (p['a'] - p['mu']) ** 2 + abs(p['n'] - 7) / 20 + (p['s'] - 0.75) ** 2 + luck
return {'y': y, 'heat': p['a'] + luck}
"""


@pytest.fixture
def study():
    Path("old.csv").write_text("a,n,s,y\n0.2,15,0.5,1\n-1,30,0,4\n")
    return write_study(BODY, study=STUDY)


def outcome(folder):
    result = simtune.load(folder)
    tables = repeatable(result), result.simulations.drop(columns="seconds")
    return [table.to_csv() for table in tables], Path(folder, "best.json").read_text()


def test_a_run_that_loses_each_commit_once_ends_like_an_unbroken_one(study, monkeypatch):
    run(study, "whole")
    paid, transaction, seen = len(calls()), Database.transaction, []

    @contextlib.contextmanager
    def cut_off(database):
        is_outermost = not database.connection.in_transaction
        with transaction(database):
            yield
            if is_outermost and database.connection.total_changes:  # opening a store only reads
                count = "SELECT (SELECT count(*) FROM points), (SELECT count(*) FROM results)"
                now = database.execute(count), Store(database).get(VALIDATION.of_run(0)) is None
                if now not in seen:
                    seen.append(now)
                    raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Database, "transaction", cut_off)
        while True:
            with contextlib.suppress(KeyboardInterrupt):
                run(study)
                break
    assert len(seen) > 10 and outcome("out") == outcome("whole")
    assert len(calls()) == 2 * paid


def test_the_order_of_arrival_changes_nothing(study, monkeypatch):
    run(study, "forward")
    submit = Pool.submit

    def jump_the_queue(pool, key, content):
        submit(pool, key, content)
        pool._queue.rotate()

    monkeypatch.setattr(Pool, "submit", jump_the_queue)
    run(study, "backward")
    first, second = calls()[: len(calls()) // 2], calls()[len(calls()) // 2 :]
    assert first != second and outcome("forward") == outcome("backward")


def test_a_killed_run_on_two_ray_workers_ends_like_an_inline_one(study):
    run(study, "inline")
    paid, on_ray = len(calls()), ["--set=pool.backend=ray", "--set=pool.workers=2"]
    with start_command("run", study, "--out", "out", *on_ray) as driver:
        wait_until(lambda: len(calls()) > paid + 20 or driver.poll() is not None)
        driver.kill()
    run(study)
    assert outcome("out") == outcome("inline")


def test_the_report_shows_each_part(study):
    result = run(study, report=True)
    html = Path("out/report.html").read_text("utf-8")
    assert re.findall("<h2>(.*)</h2>", html)[:3] == ["Validation", "Constraints", "Scenarios"]
    assert all(f"{result.best.outputs[name]:.5g}" in html for name in ("heat@dry", "y@wet"))


@pytest.mark.parametrize("source", ["study.toml", EXAMPLES / "braking-robust.toml"])
def test_the_mock_rehearses_it(study, source):
    small = {"optimizer__iterations": 12, "validation__iterations": 4, "pool__backend": "inline"}
    result = run(source, simulator__kind="mock", simulator__noise=1e-5, **small)
    assert not calls() and result.gain.mean > 0 and result.simulations.scenario.nunique() > 1


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("scenarios.dry.weight", 2),
        ("constraints.cool.at_most", 0.8),
        ("objective.replicates", 2),
        ("validation.finalists", 2),
        ("parameters.a.frozen", True),
        ("warm_start", "other.csv"),
    ],
)
def test_a_resume_refuses_another_problem(study, key, value):
    run(study, stop__target=9)
    with pytest.raises(simtune.StudyError, match=f"{key} was"):
        run(study, **{key: value})


def test_a_landscape_samples_the_same_problem(study):
    result = simtune.landscape(study, "out", progress=False)
    table = result.evaluations
    assert len(calls()) == 3 * len(table) == 3 * 41
    assert (table["x.a"] <= table["x.s"]).all() and set(table["x.f"]) == {2}
    assert table.objective.equals(table[["y.y@dry", "y.y@wet"]].max(axis=1))
    assert result.best.objective == table[table.feasible & (table.id > 0)].objective.min()
    with pytest.raises(simtune.StudyError, match="whole sample"):
        simtune.landscape(study, "timed", overrides={"stop.deadline": "1h"})


def test_a_transfer_compares_validated_feasible_results(study):
    small = {"tuning.trials": 12, "tuning.runs": 2, "tuning.unseen_instances": 10, "report": True}
    small |= {"transfer.references": 0, "transfer.runs": 2, "validation.iterations": 4}
    result = simtune.transfer(study, "out", overrides=small, progress=False)
    tuned_for = json.loads(Path("out/tuning/f1/presets/5.json").read_text())["tuned_for"]
    assert (tuned_for["dimension"], tuned_for["seats"]) == (3, 4)
    table = pd.read_csv("out/evaluations.csv")
    assert list(table.query("run > 0").groupby("run").iteration.max()) == [14] * 4
    confirmed = table.query("iteration > 12").groupby(["run", "x.a"])[["y.y@dry", "y.y@wet"]].mean()
    finals = [curve[-1] for runs in result.curves.values() for curve in runs]
    assert all(min(abs(confirmed.max(axis=1) - final)) < 1e-12 for final in finals)
    assert result.best.feasible and "gain" not in json.loads(Path("out/best.json").read_text())
    for change, cause in [("stop.target", "equal length"), ("constraints.cool.at_most", "heat@")]:
        with pytest.raises(simtune.StudyError, match=cause):
            simtune.transfer(study, change, overrides=small | {change: -1}, progress=False)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('scenario = "wet"', 'scenario = "wett"', "line 20: constraints.wet.scenario: no scenario"),
        ('"baseline"', '"base + 1"', 'line 20: constraints.wet.at_most: should be a number, "base'),
        ("s = -1 }", "z = -1 }", "line 21: constraints.order.parameters: no parameter 'z'"),
        ("at_most = 0 }", "at_least = 0 }", "the baseline breaks it, as a = 0, s = 0.5 come to"),
        (", at_most = 0.7", "", "line 19: constraints.cool: give at_most, at_least or both"),
        ("mu = 0.5", "nu = 0.5", "line 17: scenarios.wet: another scenario sets mu"),
        ("mu =", "a =", "line 16: scenarios.dry.inputs: 'a' is a parameter already"),
        ('seed_input = "seed"', "", "line 17: scenarios.wet.seeds: name the input that takes"),
        ("default = 20", "default = 20.5", "parameters.n: an integer's default must be whole"),
        ("default = 2,", "", "parameters.f: a frozen parameter needs a default"),
        ("[pool]", "[validation]\niterations = 3\n[pool]", "must be 0, or at least 4"),
        ("[pool]", "[validation]\niterations = 13\n[pool]", "iterations must be at least 15"),
        ("[pool]", "[stop]\ndeadline = 'soon'\n[pool]", "stop.deadline: 'soon' is not a duration"),
        ("[pool]", "[stop]\ndeadline = 08:00:00\n[pool]", "give the day and the time"),
    ],
)
def test_a_slip_is_explained_at_its_line(old, new, message):
    with pytest.raises(simtune.StudyError) as caught:
        simtune.read_study(write_study(BODY, study=STUDY.replace(old, new)))
    assert message in str(caught.value)
