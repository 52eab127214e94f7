import math
from pathlib import Path

from tests.harness.problem.models import Model


def test_every_kind_of_parameter_reaches_its_optimum_and_no_point_is_simulated_twice():
    def model(p):
        assert type(p["teeth"]) is int and p["mass"] == 1200
        gain, taps = math.log(p["gain"] / 0.02), math.log(p["taps"] / 3)
        return (p["teeth"] - 17) ** 2 / 100 + (p["hold"] - 0.3) ** 2 + gain**2 + taps**2

    parameters = {
        "teeth": {"lower": 10, "upper": 50, "integer": True},
        "mass": {"default": 1200, "frozen": True},
        "hold": {"lower": 0, "upper": 1, "step": 0.1},
        "gain": {"lower": 1e-4, "upper": 1e2, "scale": "log"},
        "taps": {"lower": 1, "upper": 1000, "scale": "log", "integer": True, "default": 500},
    }
    model = Model(model, iterations=50, parameters=parameters)
    best = model.run().best.parameters
    assert (best["teeth"], best["hold"], best["taps"], round(best["gain"], 3)) == (17, 0.3, 3, 0.02)
    assert "teeth = 17;\nmass = 1200.0;" in Path("out/best.m").read_text()
    assert len(set(map(repr, model.calls))) == len(model.calls)


def test_a_small_grid_is_paid_for_once_unless_the_model_is_noisy():
    grid = {name: {"lower": -2, "upper": 2, "integer": True} for name in "ab"}
    model = Model(lambda p: (p["a"] - 1) ** 2 + (p["b"] + 2) ** 2, parameters=grid)
    result = model.run()
    assert result.best.parameters == {"a": 1, "b": -2}
    assert len(set(map(repr, model.calls))) == len(model.calls) == len(result.evaluations) <= 25
    noisy = model.run("noisy", simulator__noisy=True, optimizer__iterations=4)
    assert noisy.simulation_count == 49


def test_a_coarse_parameter_still_moves_after_the_step_size_has_shrunk():
    parameters = {
        f"n{i}": {"lower": 0, "upper": 4, "integer": True, "default": 0} for i in range(4)
    }
    parameters["x"] = {"lower": -1, "upper": 1, "default": 0.3}
    model = Model(
        lambda p: p["x"] ** 2 + sum(abs(p[f"n{i}"] - 3) for i in range(4)), parameters=parameters
    )
    best = model.run(optimizer__sigma0=0.001, optimizer__iterations=60).best
    assert best.objective < 0.1


def test_seats_that_known_points_leave_free_try_the_neighbours_of_the_best():
    parameters = {n: {"lower": 0, "upper": 100, "integer": True, "default": 50} for n in "abcdefgh"}
    model = Model(lambda p: sum(abs(x - 52) for x in p.values()), parameters=parameters)
    result = model.run(optimizer__sigma0=1e-6, optimizer__iterations=6)
    assert list(result.simulations.iteration.value_counts(sort=False)) == [1] + [12] * 6
    assert len(set(map(repr, model.calls))) == 73
