import numpy as np
import pytest

from simtune_models import bbob
from simtune_optimizer.batch import Compiled, run_batch
from simtune_optimizer.cmaes import CMAES
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.presets import preset
from tests.optimizer.runs import box, finish, rastrigin, sphere

STRUCTURES = ["00000000000", "10110000001", "01001010012", "11111111122", "00101001101"]


def compiled(function, n, instances):
    return Compiled(lambda runs: bbob.batch(function, n, np.asarray(instances)[runs]))


def plain(function, n, instance):
    block = bbob.batch(function, n, [instance])

    def objective(x):
        out = np.empty((len(x), 1))
        block.kernel(block.data, np.ascontiguousarray(x[:, :, None]), out)
        return out[:, 0]

    return objective


@pytest.mark.parametrize("structure", STRUCTURES)
def test_a_run_depends_only_on_its_seed(structure):
    seeds, instances = np.arange(100, 170), np.arange(70) % 3

    def results(chosen, threads):
        objective = compiled(15, 3, instances[chosen])
        runs = run_batch(
            objective, *box(3), structure,
            seeds=seeds[chosen], evaluations=4000, target=1e-8, budgets=[50, 900], threads=threads,
        )  # fmt: skip
        return np.column_stack([runs.best_x, runs.best_at, runs.evaluations, runs.restarts])

    everything = results(np.arange(70), threads=1)
    assert len(np.unique(everything, axis=0)) == 70
    assert everything[:, -1].any() == (structure[-1] != "0")
    for chosen, threads in [(np.arange(70)[::-1], 3), (np.arange(5, 70, 7), 2), ([33], 1)]:
        assert np.array_equal(results(chosen, threads), everything[chosen])


@pytest.mark.parametrize("config", [*STRUCTURES, "auto", "paper/f21-140"])
def test_a_batch_equals_ask_and_tell(config):
    budget = {"iterations": 500, "seats": 5, "x0": [1.0, 2.0, 3.0]}
    runs = run_batch(compiled(15, 3, [1] * 6), *box(3), config, seeds=range(6), **budget)
    es = CMAES(*box(3), config, seed=5, **budget)
    finish(es, plain(15, 3, 1))
    assert np.array_equal(runs.best_x[5], es.best.x)
    found = runs.best_value[5], runs.evaluations[5], runs.restarts[5], runs.repairs[5]
    assert found == (es.best.value, es.evaluations, es.restarts, es.repairs)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_a_serial_budget_is_one_seat(structure):
    """Evaluating ahead on speculation must not show in the result."""
    es = CMAES(*box(3), structure, iterations=3000, seats=1, seed=4)
    values = plain(15, 3, 1)(np.concatenate(finish(es, plain(15, 3, 1))))
    record = np.minimum.accumulate(values)
    improved = np.flatnonzero(values < np.concatenate([[np.inf], record[:-1]]))
    for objective in (compiled(15, 3, [1, 1]), plain(15, 3, 1)):
        runs = run_batch(
            objective, *box(3), structure, seeds=[3, 4], evaluations=3000, history=True
        )
        history = runs.history[(runs.history["run"] == 1)][: len(improved)]
        assert np.array_equal(history["evaluation"], improved + 1)
        assert np.array_equal(history["value"], values[improved])


@pytest.mark.parametrize("unit", ["iterations", "evaluations"])
@pytest.mark.parametrize("config", [CMAConfig(population=90), preset("00001000002", dimension=2)])
def test_one_pass_equals_separate_runs_at_each_budget(unit, config):
    def run(budget, **more):
        seats = min(config.population // 2, 30)
        objective = compiled(16, 2, range(9))
        return run_batch(
            objective, *box(2), config, seeds=range(9), seats=seats, **{unit: budget}, **more
        )

    budgets = [700, 3, 10, 11, 700, 250]
    together = run(800, budgets=budgets)
    assert np.array_equal(together.best_at.T, [run(budget).best_value for budget in budgets])


@pytest.mark.parametrize("structure", ["00000000001", "00001010002"])
def test_a_python_objective_is_called_exactly_as_budgeted(structure):
    seen = []

    def objective(x):
        seen.append(len(x))
        return rastrigin(x)

    runs = run_batch(objective, *box(2), structure, seeds=range(5), evaluations=1001)
    assert list(runs.evaluations) == [1001] * 5
    assert sum(seen) == 5005


def test_runs_stop_at_the_target():
    runs = run_batch(
        compiled(8, 4, [1] * 40), *box(4), "00000000000",
        seeds=range(40), evaluations=1800, target=1e-8, history=True,
    )  # fmt: skip
    hit = runs.best_value <= 1e-8
    assert 0 < hit.sum() < 40
    assert np.array_equal(runs.evaluations_to_target, np.where(hit, runs.evaluations, np.inf))
    passing = runs.history[runs.history["value"] <= 1e-8]
    assert np.array_equal(passing["run"], np.flatnonzero(hit))
    assert np.array_equal(passing["evaluation"], runs.evaluations[hit])


def test_a_full_log_loses_no_improvement(monkeypatch):
    def history():
        objective = compiled(1, 4, [1] * 9)
        return run_batch(
            objective, *box(4), "auto", seeds=range(9), iterations=50, history=True
        ).history

    roomy = history()
    monkeypatch.setattr("simtune_optimizer.batch._LOG_LENGTH", 1)
    assert np.array_equal(history(), roomy)


def test_failures_leave_no_best():
    runs = run_batch(lambda x: np.full(len(x), np.nan), *box(2), "auto", seeds=[1], iterations=3)
    assert runs.best_value[0] == np.inf
    assert np.isnan(runs.best_x).all()


def test_an_error_in_a_thread_reaches_the_caller():
    with pytest.raises(ValueError, match="1 to 24"):
        run_batch(
            compiled(25, 2, [1] * 99), *box(2), "auto", seeds=range(99), iterations=3, threads=2
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"evaluations": 10}, "either iterations or evaluations"),
        ({"iterations": None}, "either iterations or evaluations"),
        ({"iterations": 0}, "at least 1"),
        ({"budgets": [6]}, "between 1 and 5"),
        ({"seeds": []}, "one seed per run"),
        ({"threads": 0}, "threads"),
        ({"objective": np.sum}, "one value per row"),
    ],
)
def test_bad_arguments(arguments, message):
    usual = {"objective": sphere, "config": "auto", "seeds": [1], "iterations": 5}
    with pytest.raises(ValueError, match=message):
        run_batch(lower=[0], upper=[1], **usual | arguments)
