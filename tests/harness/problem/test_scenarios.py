import numpy as np
import pandas as pd
import pytest

import simtune
from simtune.study.schedule import share_out
from tests.harness.problem.models import Model

ROADS = {"dry": {"inputs": {"mu": 1.0}, "weight": 3}, "wet": {"inputs": {"mu": -1.0}}}


def off_centre(p):
    return (p["a"] - p["mu"]) ** 2 + p["b"] ** 2


@pytest.mark.parametrize(("combine", "a", "objective"), [("mean", 0.5, 0.75), ("worst", 0, 1)])
@pytest.mark.parametrize(("goal", "sign"), [("minimize", 1), ("maximize", -1)])
def test_the_optimum_is_that_of_the_combination(combine, a, objective, goal, sign):
    box = {name: {"lower": -2, "upper": 2, "default": 1.5} for name in "ab"}
    aim = {"combine": combine, "goal": goal}
    model = Model(
        lambda p: sign * off_centre(p),
        iterations=40,
        parameters=box,
        scenarios=ROADS,
        objective=aim,
    )
    best = model.run().best
    assert best.parameters["a"] == pytest.approx(a, abs=0.02)
    assert best.objective == pytest.approx(sign * objective, abs=0.02)


def test_the_two_tables_agree_and_every_seat_is_taken():
    model = Model(
        lambda p: off_centre(p) + p["draw"],
        {"seed_input": "draw"},
        iterations=4,
        scenarios=ROADS | {"ice": {"inputs": {"mu": 0.0}, "weight": 0, "seeds": [7, 9]}},
        objective={"replicates": 2},
        validation={"iterations": 0},
    )
    result = model.run()
    runs = pd.read_csv("out/simulations.csv")
    pd.testing.assert_frame_equal(runs, result.simulations)
    assert list(runs.iteration.value_counts(sort=False)) == [6, 12, 12, 12, 12]
    assert len(model.calls) == len(runs) == result.simulation_count
    assert {(p["mu"], p["draw"]) for p in model.calls} == {
        *((1, 1), (1, 2), (-1, 1), (-1, 2), (0, 7), (0, 9))
    }
    means = runs.pivot_table("objective", "evaluation", "scenario")
    table = result.evaluations
    assert np.allclose(table.objective, 0.75 * means.dry + 0.25 * means.wet)
    assert np.allclose(table["y.value@ice"], means.ice)
    assert list(table.columns[:8]) == [
        "id",
        "iteration",
        "role",
        "status",
        "objective",
        "seconds",
        "x.a",
        "x.b",
    ]


def test_a_batch_is_nearly_full_and_within_the_budget_for_any_sizes():
    dice = np.random.default_rng(0)
    for seats, cases in dice.integers(1, 70, (500, 2)).tolist():
        plan = share_out(400, seats, cases, 1, None)
        assert 0.9 <= plan.batch_size * cases / (plan.batch_length * seats) <= 1
        assert 400 - plan.batch_length < plan.batches * plan.batch_length + plan.validation <= 400


def test_a_candidate_may_need_more_simulations_than_there_are_seats():
    roads = {f"road {n}": {"inputs": {"mu": n / 4}} for n in range(5)}
    result = Model(off_centre, iterations=10, seats=3, scenarios=roads).run()
    assert list(result.simulations.iteration.value_counts(sort=False)) == [5] + [3] * 10


def test_a_failure_in_one_scenario_fails_the_candidate_and_names_the_scenario():
    def model(p):
        assert p["mu"] > 0 or p["a"] < 0.3, "aquaplaning"
        return off_centre(p)

    result = Model(model, iterations=10, scenarios=ROADS).run()
    assert result.best.parameters["a"] < 0.3
    assert {failure.message[:35] for failure in result.failures} == {
        "in wet: AssertionError: aquaplaning"
    }


def test_check_sees_a_parameter_that_matters_in_one_scenario_or_to_one_limit():
    box = {name: {"lower": 0, "upper": 1, "integer": True, "default": 0} for name in "abcd"}
    model = Model(
        lambda p: {"y": p["a"] + p["b"] * (p["mu"] < 0), "heat": p["c"]},
        parameters=box | {"e": {"default": 3, "frozen": True}},
        scenarios=ROADS,
        objective={"output": "y"},
        constraints={
            "cool": {"output": "heat", "at_least": 0.5, "scenario": "dry"},
            "one": {"parameters": {"a": 1, "b": 1}, "at_most": 1},
        },
    )
    said = []
    assert simtune.check(model.study, say=said.append).dead_parameters == ["d"]
    text = "\n".join(said)
    assert "6 of them fill 12 of the 12 seats" in text and "The run: up to 242 simulations" in text
    assert "It breaks cool: heat@dry is 0 and must be at least 0.5" in text
