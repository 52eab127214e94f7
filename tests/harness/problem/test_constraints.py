import json
from pathlib import Path

import numpy as np
import pytest

import simtune
from simtune.problem.space import Space
from tests.harness.problem.models import Model, bowl


def limited(limits, **more):
    return Model(
        lambda p: {"y": bowl(p), "heat": 10 + p["a"] * p.get("load", 1)},
        objective={"output": "y"},
        constraints={"cool": {"output": "heat", **limits}},
        **more,
    )


@pytest.mark.parametrize(
    ("limits", "a"),
    [
        ({"at_most": 10.4}, 0.4),
        ({"at_most": "baseline"}, 0),
        ({"at_most": "baseline + 0.25"}, 0.25),
        ({"at_most": "baseline - 10%"}, -1),  # the baseline itself is then not feasible
        ({"at_least": 11.5, "at_most": 11.6}, 1.5),
    ],
)
def test_the_best_lies_at_the_limit_and_on_its_right_side(limits, a):
    result = limited(limits, iterations=50).run()
    assert result.best.parameters == pytest.approx({"a": a, "b": -0.5}, abs=0.05)
    assert abs(result.best.parameters["a"] - 1) >= abs(a - 1) - 1e-12
    table = result.evaluations
    assert table.objective.min() < result.best.objective == table[table.feasible].objective.min()
    assert json.loads(Path("out/best.json").read_text())["parameters"] == result.best.parameters
    assert simtune.status("out").best == result.best.objective


@pytest.mark.parametrize(("more", "tolerance"), [({}, 0.025), ({"tolerance": 0.25}, 0.25)])
def test_the_search_follows_an_equality_to_the_best_point_within_its_tolerance(more, tolerance):
    """The product is to be 25, so the best has a = b = its root, and the others at 3."""
    result = Model(
        lambda p: {"y": sum((x - 3) ** 2 for x in p.values()), "product": p["a"] * p["b"]},
        iterations=40,
        seats=30,
        parameters={name: {"lower": 0, "upper": 10, "default": 8} for name in "abcde"},
        objective={"output": "y"},
        constraints={"c": {"output": "product", "at_least": 25, "at_most": 25, **more}},
    ).run()
    assert abs(result.best.outputs["product"] - 25) <= tolerance + 1e-12
    assert result.best.objective == pytest.approx(2 * ((25 - tolerance) ** 0.5 - 3) ** 2, abs=0.1)
    assert ("product counts as equal within 0.1%" in result.summary()) == (not more)


@pytest.mark.parametrize(
    ("value", "baseline", "band"),
    [(0, 50, (-0.05, 0.05)), (-20, 50, (-20.02, -19.98)), ("baseline", 50, (49.95, 50.05))],
)
def test_the_default_tolerance_follows_the_size_of_the_output(value, baseline, band):
    study = limited({"at_least": value, "at_most": value}).study
    assert study.constraints["cool"].limits(baseline) == pytest.approx(band)


def test_only_an_equality_takes_a_tolerance():
    with pytest.raises(simtune.StudyError, match="at_least and at_most are equal"):
        limited({"at_most": 1, "tolerance": 0.1})


@pytest.mark.parametrize(("where", "a"), [({}, 0.25), ({"scenario": "empty"}, 0.5)])
def test_a_limit_holds_in_each_scenario_or_in_the_one_named(where, a):
    loads = {"empty": {"inputs": {"load": 1}}, "full": {"inputs": {"load": 2}}}
    best = limited({"at_most": 10.5, **where}, iterations=40, scenarios=loads).run().best
    assert a - 0.05 < best.parameters["a"] <= a


def test_where_nothing_is_feasible_nothing_is_recommended():
    result = limited({"at_most": 7}, iterations=8).run(report=True)
    sorry = "No feasible calibration was found"
    assert not result.is_feasible and not list(Path("out").glob("best.*"))
    with pytest.raises(simtune.JobError, match=f"{sorry}.*heat is 8.* must be at most 7"):
        _ = result.best
    status = simtune.status("out")
    assert status.best is None
    for text in (result.summary(), status.summary(), Path("out/report.html").read_text("utf-8")):
        assert sorry in text


def test_a_limited_output_that_is_missing_or_nan_fails_the_simulation():
    with pytest.raises(simtune.JobError, match="no output 'hat'; did you mean 'heat'"):
        limited({"at_most": 1}).run(constraints__cool__output="hat")
    model = limited({"at_most": 20}, iterations=5)
    model.function = lambda p: {"y": bowl(p), "heat": np.nan if p["a"] > 0.5 else 0}
    result = model.run()
    assert result.failures and result.best.parameters["a"] <= 0.5


@pytest.mark.parametrize(
    ("rule", "optimum"),
    [
        ({"parameters": {"a": 1, "b": -1}, "at_most": 0.5}, (0.5, 0)),
        ({"parameters": {"a": 1, "b": 1}, "at_most": 0, "at_least": 0}, (0.75, -0.75)),
        ({"parameters": {"a": 1, "b": 1}, "at_least": 0}, (1, -0.5)),
    ],
)
def test_a_sum_is_never_broken_and_costs_no_seat(rule, optimum):
    model = Model(iterations=30, constraints={"rule": rule})
    best = model.run().best
    totals = np.array([sum(f * p[n] for n, f in rule["parameters"].items()) for p in model.calls])
    assert rule.get("at_least", -9) - 1e-12 <= totals.min()
    assert totals.max() <= rule.get("at_most", 9) + 1e-12
    assert len(model.calls) == 361
    assert tuple(best.parameters.values()) == pytest.approx(optimum, abs=0.02)


def test_any_position_becomes_an_allowed_point_of_its_own():
    parameters = {
        "n": {"lower": 0, "upper": 20, "integer": True, "default": 4},
        "s": {"lower": 0.1, "upper": 2, "step": 0.1, "default": 0.3},
        "g": {"lower": 0.01, "upper": 100, "scale": "log", "default": 1},
        "x": {"lower": -1, "upper": 1},
        "f": {"default": 2, "frozen": True},
    }
    dice = np.random.default_rng(1)
    for _ in range(12):
        rules = {}
        for number in range(3):
            factors = dict(zip(parameters, dice.integers(-3, 4, 5).tolist(), strict=True))
            total = np.dot(list(factors.values()), [4, 0.3, 1, 0, 2])
            rules[f"r{number}"] = {"parameters": factors, "at_most": total + dice.uniform(0, 2)}
        space = Space(simtune.Study(parameters=parameters, constraints=rules))
        points = [space.values(x) for x in dice.uniform(space.lower, space.upper, (10, 4)).tolist()]
        assert space.baseline not in points
        for p in points:
            assert p["n"] in range(21) and p["s"] == round(p["s"], 1) and p["f"] == 2
            assert 0.01 <= p["g"] <= 100 and abs(p["x"]) <= 1
            for rule in rules.values():
                total = sum(f * p[n] for n, f in rule["parameters"].items())
                assert total <= rule["at_most"] + 1e-9
