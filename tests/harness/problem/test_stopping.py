import time
from datetime import datetime, timedelta

import pytest

import simtune
from tests.harness.problem.models import Model, bowl
from tests.harness.studies import repeatable


@pytest.mark.parametrize(("goal", "sign"), [("minimize", 1), ("maximize", -1)])
def test_a_target_stops_the_run_and_a_harder_one_takes_it_on(goal, sign):
    model = Model(lambda p: sign * bowl(p), objective={"goal": goal})
    whole = model.run("whole")
    for target in (1e-2, 1e-4):
        result = model.run(stop__target=sign * target)
        reached = whole.evaluations[sign * whole.evaluations.objective <= target].iteration.min()
        assert (result.stop_reason, result.evaluations.iteration.max()) == ("target", reached)
    assert repeatable(model.run()).equals(repeatable(whole))


def test_an_infeasible_point_reaches_no_target():
    model = Model(constraints={"c": {"output": "value", "at_least": 0.5}}, stop={"target": 0.4})
    result = model.run()
    assert result.stop_reason == "budget" and result.evaluations.objective.min() < 0.4


def test_patience_ends_at_the_first_window_without_progress():
    result = Model(iterations=60, stop={"patience": 4, "min_gain": 0.001}).run()
    best = result.evaluations.groupby("iteration").objective.min().cummin()
    assert result.stop_reason == "patience"
    assert list(best.index[best.shift(4) - best <= 0.001]) == [best.index[-1]]


@pytest.fixture
def slow_model(monkeypatch):
    """Each simulation takes five minutes on the search's clock, and so an iteration an hour."""
    model = Model(lambda p: bowl(p) + p["seed"] % 7, {"seed_input": "seed"})

    class Clock:
        monotonic = staticmethod(lambda: 300.0 * len(model.calls))

    monkeypatch.setattr("simtune.search.stopwatch.time", Clock)
    return model


def test_a_deadline_leaves_time_to_validate_and_counts_over_resumes(slow_model):
    slow_model.stop_at = {50}
    with pytest.raises(KeyboardInterrupt):
        slow_model.run(stop__deadline="8.5h")
    result = slow_model.run(stop__deadline="8.5h")
    assert result.stop_reason == "deadline" and result.gain.mean > 0
    assert 7.5 < len(slow_model.calls) / 12 <= 8.5
    assert slow_model.run(stop__deadline="100h").stop_reason == "budget"


def test_a_deadline_may_be_a_time_of_day():
    model = Model(lambda p: time.sleep(0.01) or bowl(p), iterations=1000)
    assert len(model.run("late", stop__deadline="2001-02-03T04:05").evaluations) == 1
    result = model.run(stop__deadline=datetime.now() + timedelta(seconds=1))
    assert result.stop_reason == "deadline" and len(model.calls) < 110
    assert simtune.load("out").study.stop == result.study.stop
