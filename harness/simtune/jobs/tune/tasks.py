"""A request for runs, cut into short tasks that a thread or a Ray actor can do."""

from dataclasses import dataclass
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray

from simtune.benchmarking.references import reference
from simtune.benchmarking.runs import run_pairs
from simtune.pool.worker import Worker
from simtune_optimizer.arrays import Floats
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.runs import RunRequest, Runs, RunsByBudget, Sample

WORK_PER_TASK = 2e9  # evaluations times (dimension + 10) squared: about half a second
RUNS_PER_TASK = (16, 256)
_DEFAULTS = vars(CMAConfig())


@dataclass(frozen=True)
class SharedRunSettings:
    """What all the runs of a tuning have in common."""

    functions: tuple[int, ...]
    dimension: int
    seats: int
    target: float | None
    seed: int


class TuningTask(TypedDict):
    """Some runs of one configuration on one function."""

    config: dict[str, Any]
    function: int
    dimension: int
    seats: int
    target: float | None
    seed: int
    budgets: list[int]
    instances: list[int]  # of each run
    repeats: list[int]  # which run on its instance each one is


def split(request: RunRequest, bench: SharedRunSettings) -> list[TuningTask]:
    """Cut a request into tasks of about `WORK_PER_TASK` each."""
    _, instances, repeats = _by_instance(request.sample)
    work = request.budgets[-1] * bench.seats * (bench.dimension + 10) ** 2
    fewest, most = RUNS_PER_TASK
    size = int(WORK_PER_TASK / work) // fewest * fewest  # a multiple of `fewest`
    size = min(max(size, fewest), most)
    return [
        TuningTask(
            config=settings_of(request.config),
            function=function,
            dimension=bench.dimension,
            seats=bench.seats,
            target=bench.target,
            seed=bench.seed,
            budgets=list(request.budgets),
            instances=instances[start : start + size].tolist(),
            repeats=repeats[start : start + size].tolist(),
        )
        for function in bench.functions
        for start in range(0, len(instances), size)
    ]


def join(request: RunRequest, bench: SharedRunSettings, results: list[Floats]) -> RunsByBudget:
    """Put the results of the tasks from `split` together, in the request's own order.

    Each result has a row of errors for each budget, and then a row of the evaluations spent.
    """
    sample = request.sample
    order, _, _ = _by_instance(sample)
    table = np.hstack(results).reshape(len(request.budgets) + 1, -1, len(sample))
    *errors, spent = table[:, :, np.argsort(order)]
    return {
        budget: Runs(delta_f, np.minimum(spent, budget * bench.seats), len(sample.instances))
        for budget, delta_f in zip(request.budgets, errors, strict=True)
    }


def settings_of(config: CMAConfig) -> dict[str, Any]:
    """Return the settings that differ from the defaults."""
    return {name: value for name, value in vars(config).items() if value != _DEFAULTS[name]}


def _by_instance(sample: Sample) -> tuple[NDArray[np.int64], ...]:
    """Sort a sample's runs by instance, and return the order, the instances and the repeats.

    Neighbouring runs on one instance are evaluated together, which is faster.
    """
    repeats, places = np.divmod(sample.numbers, len(sample.instances))
    order = np.argsort(places, kind="stable")
    return order, np.array(sample.instances)[places[order]], repeats[order]


class BatchWorker(Worker):
    """A worker that does a tuning's tasks."""

    def start(self) -> None:
        """Compile the CMA-ES code, or load it, before any task's clock runs."""
        run_pairs(CMAConfig(), reference(1, dimension=2), [(0, 0)], seed=0, iterations=1)

    def run(self, task: TuningTask) -> list[list[float]]:
        """Do a task's runs, and return the rows that `join` expects."""
        *earlier, budget = task["budgets"]
        # One seat and a target is the thesis's setting, where every single evaluation counts.
        serial = task["seats"] == 1 and task["target"] is not None
        result = run_pairs(
            CMAConfig(**task["config"]),
            reference(task["function"], dimension=task["dimension"]),
            list(zip(task["instances"], task["repeats"], strict=True)),
            seed=task["seed"],
            iterations=None if serial else budget,
            evaluations=budget if serial else None,
            seats=task["seats"],
            target=task["target"],
            budgets=earlier,
            threads=1,
        )
        # A run that misses the target is charged the whole budget, even if it stopped early.
        spent = np.minimum(result.evaluations_to_target, budget * task["seats"])
        return [row.tolist() for row in (*result.best_at.T, result.best_value, spent)]
