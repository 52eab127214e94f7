"""Whole runs under noisy limits, and on models whose seeds change nothing."""

import json
import random
from pathlib import Path

import pytest

from tests.harness.problem.models import Model, bowl
from tests.harness.studies import repeatable

SEEDED = {"seed_input": "seed"}


def heat(p):
    """The limit truly holds up to a = 0.5, but the search's seed makes that look like 0.8."""
    return p["a"] + (-0.3 if p["seed"] == 1 else random.Random(p["seed"]).gauss(0, 0.05))


def limited(iterations=30, seats=16, **more):
    return Model(
        lambda p: {"y": bowl(p), "heat": heat(p)},
        SEEDED,
        iterations,
        seats,
        objective={"output": "y"},
        constraints={"cool": {"output": "heat", "at_most": 0.5}},
        **more,
    )


def test_the_search_itself_moves_to_where_the_limit_holds_on_fresh_seeds():
    model = limited()
    result = model.run()
    last_batches = result.evaluations.query("role == 'search'").tail(32)
    assert 0.35 < last_batches["x.a"].median() < 0.5
    assert result.best.parameters == pytest.approx({"a": 0.43, "b": -0.5}, abs=0.07)
    assert "keeps its limits with 95% confidence" in result.summary()
    assert len(model.calls) <= 1 + 30 * 16 and result.evaluations.iteration.max() == 30
    fresh = result.simulations.query("seed > 1 and iteration < 27")
    assert len(fresh) == 3 * 16 and fresh.seed.is_unique


def test_a_run_cut_off_around_each_measurement_ends_like_an_unbroken_one():
    model = limited(iterations=18)
    whole = model.run("whole")
    model.calls.clear()
    model.stop_at = set(range(10, 280, 13))
    while model.stop_at:
        with pytest.raises(KeyboardInterrupt):
            model.run()
    assert repeatable(model.run()).equals(repeatable(whole))
    assert Path("out/best.json").read_text() == Path("whole/best.json").read_text()


def test_an_unfinished_run_already_keeps_the_margin():
    model = limited()
    model.stop_at = {300}
    with pytest.raises(KeyboardInterrupt):
        model.run()
    written = json.loads(Path("out/best.json").read_text())
    assert written["parameters"]["a"] < 0.5 and "may break its limits" in written["note"]


def test_a_target_that_only_luck_reaches_does_not_stop_the_search():
    """Within the limit the objective is at least 0.25."""
    assert limited(stop={"target": 0.2}).run().stop_reason == "budget"
    assert limited(stop={"target": 0.6}).run("easy").stop_reason == "target"


def test_measuring_does_not_use_up_the_patience():
    """The objective falls with every call, so each batch makes progress."""
    model = limited(stop={"patience": 1})
    model.function = lambda p: {"y": -len(model.calls), "heat": -p["seed"]}
    assert model.run().stop_reason == "budget"


def test_even_a_very_short_run_tests_its_limits():
    result = limited(iterations=3, seats=30).run()
    assert result.recommendation.is_validated and result.best.parameters["a"] < 0.5


@pytest.mark.parametrize(
    ("simulator", "objective", "cause"),
    [
        (SEEDED, {}, "under another name than 'seed'"),
        (SEEDED, {"replicates": 2}, "under another name than 'seed'"),
        ({"noisy": True}, {}, "leave out noisy"),
        ({}, {"replicates": 2}, "simulator.seed_input"),
    ],
)
def test_seeds_that_change_nothing_validate_nothing(simulator, objective, cause):
    result = Model(bowl, simulator, iterations=8, objective=objective).run()
    assert not result.recommendation.is_validated and result.gain is None
    assert result.best.objective < result.baseline.objective
    assert "Nothing is validated" in result.summary() and cause in result.summary()
    assert "interval" not in result.summary()
    assert "gain" not in json.loads(Path("out/best.json").read_text())
