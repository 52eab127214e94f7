import os
import shutil
from pathlib import Path

import numpy as np
import pytest

import simtune
from tests.harness.problem.models import BOX, Model, bowl
from tests.harness.studies import repeatable

WIDE = {f"x{i}": {"lower": -5, "upper": 5, "default": -4} for i in range(8)}


def around(centre):
    return lambda p: sum((x - centre) ** 2 for x in p.values())


@pytest.mark.parametrize("source", ["old", "old/evaluations.csv"])
def test_it_starts_at_the_old_best_and_believes_only_new_results(source):
    old = Model(around(2), iterations=30, parameters=WIDE).run("old")
    changed = Model(around(2.2), iterations=8, parameters=WIDE)
    cold, warm = changed.run("cold"), changed.run(warm_start=source, report=True)
    start = warm.records[1]
    assert (start.iteration, start.parameters) == (0, old.best.parameters)
    assert start.objective == around(2.2)(start.parameters) > warm.best.objective
    assert warm.best.objective < cold.best.objective / 10
    assert warm.baseline.objective == cold.baseline.objective
    assert "the best of 361 old results" in Path("out/report.html").read_text("utf-8")


def test_a_table_is_judged_by_the_new_limits_and_may_lack_a_parameter():
    Path("old.csv").write_text("a;heat;y\n0,9;3;0,1\n7;1;0,3\n0,2;1;0,5\n0,5;1;\n0,4;;0,2\n")
    model = Model(
        lambda p: {"y": bowl(p), "heat": 0},
        iterations=1,
        objective={"output": "y"},
        constraints={"cool": {"output": "heat", "at_most": 2}},
        warm_start="old.csv",
    )
    assert model.run().records[1].parameters == {"a": 2, "b": 0}  # 7, moved within the bounds


def test_a_resume_does_not_need_the_old_results():
    model = Model(iterations=4)
    model.run("old", seed=5)
    whole = model.run("whole", warm_start="old")
    model.stop_at = {len(model.calls) + 20}
    with pytest.raises(KeyboardInterrupt):
        model.run(warm_start="old")
    shutil.rmtree("old")
    assert repeatable(model.run(warm_start="old")).equals(repeatable(whole))


@pytest.mark.parametrize("drift", [0, 0.5])
def test_old_simulations_are_reused_only_while_the_model_repeats_them(drift, monkeypatch):
    whole = {name: p | {"integer": True} for name, p in BOX.items()}
    model = Model(lambda p: bowl(p) + float(os.getenv("DRIFT", "0")), parameters=whole)
    model.run("old")
    before, model.calls = model.calls, []
    monkeypatch.setenv("DRIFT", str(drift))  # a change that no frozen model can show
    table = model.run(warm_start="old", optimizer__sigma0=0.3).evaluations
    assert np.array_equal(table.objective, bowl({"a": table["x.a"], "b": table["x.b"]}) + drift)
    repeated = sum(p in before for p in model.calls)
    assert repeated > 5 if drift else repeated == 2  # the baseline and the old best


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("nowhere", "no folder or table"),
        (".", "not a results folder"),
        ("out", "own folder"),
        ("other.csv", "no column is named after"),
        ("blank.csv", "holds no result"),
    ],
)
def test_a_useless_source_is_refused_before_any_simulation(source, message):
    Path("other.csv").write_text("c,objective\n1,2\n")
    Path("blank.csv").write_text("a,objective\n1,\n")
    model = Model(warm_start=source)
    with pytest.raises(simtune.StudyError, match=message):
        model.run()
    assert not model.calls


def test_a_folder_in_other_units_is_refused():
    Model(iterations=1).run("old", parameters__a__unit="s")
    with pytest.raises(simtune.StudyError, match="has a in 's', and not in 'ms'"):
        Model(warm_start="old").run(parameters__a__unit="ms")
