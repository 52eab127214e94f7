"""The `Optimizer` protocol, held against every optimiser and the example in CONTRIBUTING.md."""

import io
import pkgutil
import random

import numpy as np
import pytest

import simtune
from simtune.core.records import Evaluation
from simtune.problem.scoring import judged
from simtune.problem.space import Space
from simtune.search.optimizer import OPTIMIZERS, OptimizerSetup
from tests.harness.studies import run, write_study
from tests.test_docs import ROOT, blocks

SEATS, BATCHES = 6, 12
STUDY = simtune.Study(
    simulator={"kind": "mock"},
    parameters={
        "a": {"lower": -2, "upper": 2, "default": -1},
        "b": {"lower": 0.1, "upper": 10, "scale": "log", "default": 0.5},
        "n": {"lower": 1, "upper": 9, "integer": True},
        "mass": {"default": 3, "frozen": True},
    },
    constraints={
        "heat": {"output": "heat", "at_most": 1},
        "total": {"parameters": {"a": 1, "b": 1}, "at_most": 3},
    },
    optimizer={"iterations": BATCHES},
    pool={"seats": SEATS},
)


def example():
    names = {}
    exec(blocks(ROOT / "CONTRIBUTING.md", "python")[1], names)
    return names["RandomSearch"]


@pytest.fixture(
    params=[
        *((name, "auto") for name in OPTIMIZERS),
        *(("cma-es", preset) for preset in ("default", "01101011112")),
        ("example", "auto"),
    ],
    ids="-".join,
)
def new(request):
    """A function that makes the optimiser, and tells it of the baseline."""
    name, preset = request.param
    kind = example() if name == "example" else pkgutil.resolve_name(OPTIMIZERS[name])
    config = simtune.read_study(STUDY, {"optimizer.preset": preset}).config()

    def make(seed=1):
        optimizer = kind(OptimizerSetup(STUDY, STUDY.baseline, seed, SEATS, BATCHES, config))
        optimizer.observe([evaluate(STUDY.baseline, iteration=0)])
        return optimizer

    return make


def evaluate(p, iteration=1):
    point = 0, 0, iteration, "search" if iteration else "baseline", p
    if p["a"] < -1.5:
        return Evaluation(*point, "error", None, {}, "diverged", 0.0, 0)
    cost = (p["a"] - 0.5) ** 2 + np.log(p["b"]) ** 2 + abs(p["n"] - 3)
    outputs = {"cost": float(cost), "heat": p["a"] + 0.7}
    return judged(STUDY, Evaluation(*point, "ok", float(cost), outputs, "", 0.0, 0), {})


def in_whole_batches(optimizer):
    asked = []
    for _ in range(BATCHES):
        asked += (batch := optimizer.ask(SEATS))
        optimizer.tell({id: evaluate(p) for id, p in batch})
    return asked


def through_the_store(state):
    files = {name: io.BytesIO() for name in state}
    for name, array in state.items():
        np.save(files[name], array, allow_pickle=False)
    return {name: np.load(io.BytesIO(file.getvalue())) for name, file in files.items()}


def test_candidates_have_new_ids_and_may_be_simulated(new):
    asked = in_whole_batches(new())
    assert SEATS < len({id for id, _ in asked}) == len(asked) <= SEATS * BATCHES
    for _, parameters in asked:
        assert list(parameters) == list(STUDY.parameters) and Space(STUDY).allows(parameters)
        assert all(p.nearest(parameters[n]) == parameters[n] for n, p in STUDY.parameters.items())


def test_the_seed_alone_decides(new):
    assert in_whole_batches(new()) == in_whole_batches(new()) != in_whole_batches(new(seed=2))


def test_it_finds_a_feasible_point_that_beats_the_start(new):
    results = [evaluate(p) for _, p in in_whole_batches(new())]
    best = min(each.objective for each in results if each.feasible)
    assert best < evaluate(STUDY.baseline).objective / 2


def test_the_order_and_grouping_of_a_batchs_results_change_nothing(new):
    optimizer, dice, asked = new(), random.Random(1), []
    for _ in range(BATCHES):
        asked += (batch := optimizer.ask(SEATS))
        optimizer.tell({})
        for id, parameters in dice.sample(batch, len(batch)):
            optimizer.tell({id: evaluate(parameters)})
    assert asked == in_whole_batches(new())


@pytest.mark.parametrize("seed", range(3))
def test_it_never_blocks_and_can_be_restored_between_any_two_calls(new, seed):
    def play(is_restarted):
        optimizer, dice, asked, waiting = new(), random.Random(seed), [], []
        while len(asked) < 5 * SEATS:
            batch = optimizer.ask(count := dice.randint(1, SEATS))
            assert len(batch) <= count and (batch or waiting)
            asked, waiting = asked + batch, dice.sample(waiting + batch, len(waiting + batch))
            done = [waiting.pop() for _ in range(dice.randint(0, len(waiting)))]
            optimizer.tell({id: evaluate(p) for id, p in done})
            if is_restarted:
                state, optimizer = through_the_store(optimizer.state()), new()
                optimizer.restore(state)
        return asked

    assert play(is_restarted=True) == play(is_restarted=False)


def test_an_unknown_algorithm_is_refused_before_there_is_a_folder(tmp_path):
    with pytest.raises(simtune.StudyError, match="did you mean 'cma-es'"):
        run(write_study(), optimizer__algorithm="cmaes")
    assert not (tmp_path / "out").exists()
