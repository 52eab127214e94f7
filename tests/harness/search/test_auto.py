"""Which optimiser a study gets, how `auto` shares its seats, and what it says at the end."""

import numpy as np
import pytest

import simtune
from benchmarks.auto_sweep import search
from simtune.store.store import read_store
from tests.harness.studies import BOWL, repeatable, run, write_study

AUTO = {"optimizer__preset": "auto"}
VALLEY = "return 100 * (p['b'] - p['a'] ** 2) ** 2 + (1 - p['a']) ** 2 + p['c'] ** 2"


@pytest.mark.parametrize(
    ("settings", "parameters", "expected"),
    [
        ({}, 3, "auto"),
        ({"sigma0": 0.05}, 3, "auto"),
        ({"population": 12}, 3, "cma-es"),
        ({"preset": "default"}, 3, "cma-es"),
        ({"preset": "paper/f17-40"}, 3, "cma-es"),
        ({"algorithm": "cma-es"}, 3, "cma-es"),
        ({}, 201, "cma-es"),
    ],
)
def test_only_auto_has_the_models(settings, parameters, expected):
    bounds = {f"x{i}": {"lower": 0, "upper": 1} for i in range(parameters)}
    study = simtune.Study(simulator={"kind": "mock"}, parameters=bounds, optimizer=settings)
    assert study.algorithm() == expected


def generations_of_cmaes(folder):
    with read_store(folder) as store:
        return int(store.iterations().optimizer_state()["iteration"])


def test_cmaes_gets_the_seats_once_the_models_have_stalled():
    result = run(write_study(), optimizer__iterations=8, **AUTO)
    assert result.best.objective < 1e-6 and generations_of_cmaes(result.folder) == 0
    longer = run(write_study(f"return 1 + {BOWL[6:]}"), "longer", optimizer__iterations=40, **AUTO)
    assert generations_of_cmaes(longer.folder) > 10 and len(longer.evaluations) > 230


def test_a_run_says_whether_more_iterations_would_help_and_is_right():
    study = write_study(VALLEY)
    short = run(study, optimizer__iterations=8, **AUTO)
    assert "so more will probably help" in short.summary()
    longer = run(study, optimizer__iterations=60, **AUTO)
    assert longer.best.objective < min(short.best.objective / 10, 1e-4)
    assert "only if they find another optimum" in longer.summary()
    assert repeatable(longer)[: len(short.evaluations)].equals(repeatable(short))


WILD = {
    "huge": lambda x, rng: 1e305 * np.sin(x.sum()),
    "tiny": lambda x, rng: 1e-320 * (x @ x),
    "decades": lambda x, rng: 10.0 ** rng.integers(-200, 200),
    "two values": lambda x, rng: float(x[0] > 0.4),
    "constant": lambda x, rng: 0.0,
    "noise": lambda x, rng: rng.standard_cauchy(),
    "offset": lambda x, rng: 1e15 + x.sum(),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(14))
def test_no_outputs_and_no_kinds_of_parameter_stop_it_or_lead_it_out_of_bounds(seed):
    rng, kinds = np.random.default_rng(seed), list(WILD.values())
    objective, limited = kinds[seed % len(kinds)], kinds[rng.integers(len(kinds))]
    forms = [{}, {"integer": True}, {"scale": "log"}, {"step": 0.5}]
    parameters = {
        f"x{i}": {"lower": 1, "upper": 3, **forms[rng.integers(4)]}
        for i in range(rng.integers(1, 5))
    }
    seats = int(rng.choice([1, 3, 10]))
    study = simtune.Study(
        parameters=parameters,
        constraints={"g": {"output": "g", "at_most": 0.5}} if seed % 2 else {},
        optimizer={"iterations": 20},
        pool={"seats": seats},
    )

    def simulate(x):
        has_failed = rng.random() < 0.2
        return None if has_failed else {"f": objective(x - 2, rng), "g": limited(x - 2, rng)}

    results = search(study, simulate, seed)
    assert len(results) == 1 + 20 * seats
    for name, parameter in study.parameters.items():
        assert all(parameter.nearest(r.parameters[name]) == r.parameters[name] for r in results)
