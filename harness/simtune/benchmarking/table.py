"""`benchmark`, and the measures of the table it returns."""

from collections.abc import Iterable
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd

from simtune.benchmarking import iohprofiler
from simtune.benchmarking.arguments import finite, whole
from simtune.benchmarking.functions import BbobChoice, Floats
from simtune.benchmarking.references import Bounds, reference
from simtune.benchmarking.runs import run_pairs
from simtune.core.errors import StudyError
from simtune_optimizer import measures
from simtune_optimizer.batch import Vectorised
from simtune_optimizer.config import CMAConfig

_PAPER_ITERATIONS = 140


def benchmark(
    config: CMAConfig | str | Path,
    function: BbobChoice | Vectorised,
    *,
    dimension: int | None = None,
    instances: Iterable[int] | None = None,
    runs: int = 100,
    iterations: int | None = None,
    evaluations: int | None = None,
    seats: int = 30,
    target: float | None = None,
    budgets: Iterable[int] = (),
    bounds: Bounds | None = None,
    optimum: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    export: str | Path | None = None,
) -> pd.DataFrame:
    """Run CMA-ES `runs` times on each instance of a function, and return a row for each run.

    `function` is what `bbob` takes or returns, an ioh problem, or a function from (m, n) arrays to
    m values with its `bounds` and `optimum`. The budget is `iterations` of `seats` (140 of 30), or
    `evaluations` one after another.

    The columns are instance, run, delta_f (the best value minus the optimum) and evaluations. A
    run stops at a delta_f of `target`, which adds evaluations_to_target (inf for a miss). Each b in
    `budgets` adds delta_f_<b>, the best so far. `export` names a folder for IOHprofiler's files.
    """
    problems = reference(
        function, dimension=dimension, instances=instances, bounds=bounds, optimum=optimum
    )
    pairs = list(product(problems.instances, range(whole("runs", runs))))
    if iterations is None and evaluations is None:
        iterations = _PAPER_ITERATIONS
    budgets = list(budgets) if isinstance(budgets, Iterable) else budgets
    index_file = None if export is None else iohprofiler.prepare(Path(export), problems)
    result = run_pairs(
        config,
        problems,
        pairs,
        seed=seed,
        iterations=iterations,
        evaluations=evaluations,
        seats=seats,
        target=target,
        budgets=budgets,
        history=index_file is not None,
        threads=threads,
    )
    instance, run = np.transpose(pairs)
    if index_file is not None:
        iohprofiler.write(index_file, problems, str(config), instance.tolist(), result)

    columns = {"instance": instance, "run": run}
    columns |= {"delta_f": result.best_value, "evaluations": result.evaluations}
    if target is not None:
        columns["evaluations_to_target"] = result.evaluations_to_target
    for budget, best in zip(budgets, result.best_at.T, strict=True):
        columns[f"delta_f_{budget}"] = best
    return pd.DataFrame(columns)


def utility(table: pd.DataFrame, budget: int | None = None) -> float:
    """Return the median plus the standard deviation of delta_f, averaged over the instances.

    Lower is better.
    """
    return measures.utility(_errors(table, budget), _column(table, "instance"))


def ert(table: pd.DataFrame) -> float:
    """Return the expected running time: the evaluations spent for each run that hit the target."""
    hits = _column(table, "evaluations_to_target", ": give benchmark a target")
    return measures.ert(np.minimum(hits, _column(table, "evaluations")), np.isfinite(hits))


def fce(table: pd.DataFrame, budget: int | None = None, *, target: float | None = None) -> float:
    """Return the fixed-cost error, which is the mean delta_f.

    A run that passed `target` counts as just reaching it.
    """
    floor = -np.inf if target is None else finite("target", target)
    return measures.fce(_errors(table, budget), floor)


def _errors(table: pd.DataFrame, budget: int | None) -> Floats:
    if budget is None:
        return _column(table, "delta_f")
    return _column(table, f"delta_f_{budget}", f": give benchmark budgets=[{budget}]")


def _column(table: pd.DataFrame, name: str, advice: str = "") -> Floats:
    if not isinstance(table, pd.DataFrame) or table.empty:
        raise StudyError("a measure needs a table from benchmark with at least one row")
    if name not in table:
        raise StudyError(f"the table has no column {name}{advice}")
    return table[name].to_numpy(dtype=float)
