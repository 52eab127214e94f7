import dataclasses
import json

import ioh
import iohinspector
import numpy as np
import pandas as pd
import pytest

import simtune
from simtune.benchmarking.references import reference
from simtune.benchmarking.runs import run_pairs, run_seed

SMALL = {"dimension": 5, "instances": [0, 3], "runs": 6, "iterations": 12}


def sphere(x):
    return ((x - 1) ** 2).sum(axis=1) + 7


def test_has_a_row_for_each_run():
    table = simtune.benchmark("default", 17, **SMALL)
    assert list(table) == ["instance", "run", "delta_f", "evaluations"]
    assert table.instance.tolist() == [0] * 6 + [3] * 6
    assert table.run.tolist() == [*range(6)] * 2
    assert (table.evaluations == 12 * 30).all()
    assert table.delta_f.nunique() == 12


def test_a_row_is_an_ask_tell_run_on_iohs_function():
    table = simtune.benchmark("paper/f17-10", 17, instances=[2], runs=2, iterations=10, seed=5)
    f, config = ioh.get_problem(17, 2, 30), simtune.preset("paper/f17-10")
    es = simtune.CMAES(f.bounds.lb, f.bounds.ub, config, iterations=10, seed=run_seed(5, 2, 1))
    while not es.done:
        es.tell(f(es.ask()))
    assert table.delta_f[1] == pytest.approx(es.best.value - f.optimum.y, rel=1e-9)


@pytest.mark.parametrize("function", [21, "blend"])
def test_a_run_depends_only_on_seed_instance_and_number(function):
    table = simtune.benchmark("default", function, **SMALL | {"runs": 50}, seed=1, threads=2)
    pairs = [(3, 49), (0, 2), (3, 0)]
    problems = reference(function, dimension=5)
    some = run_pairs("default", problems, pairs, seed=1, iterations=12, threads=1)
    assert some.best_value.tolist() == table.delta_f[[99, 2, 50]].tolist()
    other = run_pairs("default", problems, pairs, seed=2, iterations=12)
    assert not set(other.best_value) & set(some.best_value)


@pytest.mark.parametrize(("unit", "budgets"), [("iterations", [9, 2]), ("evaluations", [200, 45])])
def test_one_pass_gives_what_shorter_runs_find(unit, budgets):
    call = SMALL | {"iterations": None, unit: max(budgets) + 3}
    table = simtune.benchmark("default", 8, **call, budgets=iter(budgets))
    for budget in budgets:
        short = simtune.benchmark("default", 8, **call | {unit: budget})
        assert table[f"delta_f_{budget}"].tolist() == short.delta_f.tolist()
        assert simtune.utility(table, budget) == simtune.utility(short)


def test_a_thesis_structure_stops_at_the_target():
    table = simtune.benchmark(
        "00100001000", 1, dimension=5, instances=range(32), runs=1, evaluations=5000, target=1e-8
    )
    assert (table.delta_f <= 1e-8).all()
    assert table.evaluations.tolist() == table.evaluations_to_target.tolist()
    assert simtune.ert(table) == table.evaluations.mean() < 1000


@pytest.mark.parametrize(
    ("preset", "function", "expected"),
    [("paper/default", 1, 111), ("paper/f17-10", 17, 6.57), ("paper/f21-10", 21, 42.8)],
)
def test_utility_matches_the_papers_engine(preset, function, expected):
    """The expected values were measured with modcma 0.0.2.8.4 on ioh."""
    table = simtune.benchmark(preset, function, iterations=10)
    assert simtune.utility(table) == pytest.approx(expected, rel=0.15)


def test_measures_on_a_worked_example():
    table = pd.DataFrame(
        {
            "instance": [0, 0, 1, 1],
            "delta_f": [1.0, 3.0, 0.0, 0.0],
            "evaluations": [100, 100, 30, 60],
            "evaluations_to_target": [np.inf, np.inf, 30, 50],
        }
    )
    assert simtune.utility(table) == (2 + 1 + 0) / 2
    assert simtune.ert(table) == (100 + 100 + 30 + 50) / 2
    assert simtune.ert(table[:2]) == np.inf
    assert (simtune.fce(table), simtune.fce(table, target=0.5)) == (1, 1.25)
    with pytest.raises(simtune.StudyError, match="give benchmark a target"):
        simtune.ert(table[["delta_f", "evaluations"]])
    with pytest.raises(simtune.StudyError, match=r"budgets=\[10\]"):
        simtune.utility(table, 10)
    with pytest.raises(simtune.StudyError, match="at least one row"):
        simtune.fce(table[:0])


def test_every_way_to_name_a_function_gives_the_same_runs():
    call, f = {"runs": 3, "iterations": 8}, simtune.bbob(10, 4, 5)
    expected = simtune.benchmark("default", 10, dimension=5, instances=[4], **call)
    for function in f, ioh.get_problem(10, 4, 5):
        pd.testing.assert_frame_equal(simtune.benchmark("default", function, **call), expected)
    f = simtune.bbob(10, 0, 5)
    plain = {"bounds": (f.lower, f.upper), "optimum": f.optimum}
    pd.testing.assert_frame_equal(
        simtune.benchmark("default", lambda x: f(x), **plain, **call),
        simtune.benchmark("default", f, **call),
    )


def test_a_config_may_be_a_tuned_file(tmp_path):
    config, path = simtune.CMAConfig(sigma0=0.4, mirrored=True), tmp_path / "tuned.json"
    path.write_text(json.dumps({"config": dataclasses.asdict(config)}))
    assert simtune.benchmark(path, 1, **SMALL).equals(simtune.benchmark(config, 1, **SMALL))


def test_a_python_function_is_searched_inside_its_bounds():
    table = simtune.benchmark("default", sphere, dimension=3, bounds=(2, 9), optimum=7, runs=2)
    assert table.delta_f.tolist() == pytest.approx([3, 3])


def test_a_maximised_integer_problem_of_ioh_is_solved():
    one_max = ioh.get_problem("OneMax", 1, 16, ioh.ProblemClass.PBO)
    table = simtune.benchmark("default", one_max, runs=3, iterations=30, budgets=[1], target=0)
    assert (table.delta_f_1 > 0).all()
    assert (table.delta_f == 0).all()


def load_export(folder):
    manager = iohinspector.DataManager()
    manager.add_folder(str(folder))
    return manager


def test_iohinspector_reads_the_export(tmp_path):
    call = {"instances": [1, 2], "runs": 3, "evaluations": 400, "budgets": [100], "target": 1e-3}
    folder = tmp_path / "plain cma"
    table = simtune.benchmark("00000000000", 1, dimension=5, export=folder, **call)
    simtune.benchmark("00000000000", 1, dimension=2, export=folder, **call)

    manager = load_export(tmp_path).select(dimensions=[5])
    overview = manager.overview.to_dict(as_series=False)
    assert set(overview["algorithm_name"]) == {"plain cma"}
    assert set(overview["function_name"]) == {"Sphere"}
    assert overview["instance"] == table.instance.tolist()
    assert overview["evals"] == table.evaluations.tolist()
    assert overview["best_y"] == table.delta_f.tolist()
    rows = pd.DataFrame(manager.load(monotonic=False).to_dict(as_series=False))
    early = rows[rows.evaluations <= 100].groupby("run_id").raw_y.min()
    assert early.tolist() == table.delta_f_100.tolist()
    assert rows.groupby("run_id").evaluations.max().tolist() == table.evaluations.tolist()

    with pytest.raises(simtune.StudyError, match="exists already"):
        simtune.benchmark("default", 1, dimension=5, export=folder)


def test_the_export_keeps_runs_apart_whose_first_values_fail(tmp_path):
    def half_broken(x):
        return np.where(x[:, 0] > 0, sphere(x), np.nan)

    call = {"dimension": 2, "bounds": (-5, 5), "runs": 12, "iterations": 2, "export": tmp_path}
    table = simtune.benchmark("default", half_broken, **call)
    rows = pd.DataFrame(load_export(tmp_path).load(monotonic=False).to_dict(as_series=False))
    assert np.isinf(rows.raw_y).any()
    assert rows.groupby("run_id").raw_y.min().tolist() == table.delta_f.tolist()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"config": "paper/f17-141"}, "did you mean"),
        ({"config": {"sigma0": 0.3}}, "preset"),
        ({"function": 0}, "function must be from 1 to 24"),
        ({"dimension": 101}, "dimension must be from 2 to 100"),
        ({"instances": 5}, "instances must be a list or range"),
        ({"instances": []}, "instances is empty"),
        ({"instances": [1, 1]}, "must not repeat"),
        ({"runs": 0}, "runs must be at least 1"),
        ({"iterations": 2.5}, "iterations must be a whole number"),
        ({"iterations": 5, "evaluations": 5}, "either iterations or evaluations"),
        ({"config": "paper/f21-140", "iterations": 1}, "one generation of 60"),
        ({"budgets": [141]}, "each of budgets must be from 1 to 140"),
        ({"budgets": 10}, "budgets must be a list"),
        ({"target": np.nan}, "target must be a finite number"),
        ({"seed": None}, "seed must be a whole number"),
        ({"threads": 0}, "threads must be at least 1"),
        ({"bounds": (0, 1)}, "bounds cannot be set for a BBOB function"),
        ({"function": simtune.bbob(1), "dimension": 5}, "dimension is 5, but Sphere has 30"),
        ({"function": sphere}, "sphere needs bounds"),
        ({"function": sphere, "bounds": (0, 1)}, "give dimension"),
        ({"function": sphere, "bounds": ([0, 0], [1, 0])}, "lower below upper"),
        ({"function": sphere, "bounds": ([0, 0], 1), "dimension": 3}, "one for each dimension"),
        ({"function": sphere, "instances": [1]}, "instances cannot be set"),
        ({"function": np.sum, "bounds": ([0], [1])}, "sum must return one value for each row"),
    ],
)
def test_a_wrong_call_names_its_cause(arguments, message):
    with pytest.raises(simtune.StudyError, match=message):
        simtune.benchmark(**{"config": "default", "function": 1} | arguments)
