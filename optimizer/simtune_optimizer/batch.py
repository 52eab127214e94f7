"""Many independent CMA-ES runs at once, on the kernels that `CMAES` uses."""

import operator
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numba
import numpy as np
from numpy.lib.recfunctions import repack_fields
from numpy.typing import ArrayLike, NDArray

from simtune_optimizer.arrays import Floats, Indices
from simtune_optimizer.assistance.assistant import one_blas_thread
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.formulas import divide_up
from simtune_optimizer.kernels import iteration, state
from simtune_optimizer.kernels.lanes import LANES
from simtune_optimizer.kernels.state import CMAMemory, Records
from simtune_optimizer.presets import preset
from simtune_optimizer.stepping import Stepper

# A block is the runs that one thread advances together. Many groups in a block make the set-up
# cheap per run, but a block should stay in the cache.
_FEWEST_GROUPS, _MOST_GROUPS = 4, 16
_BLOCK_NUMBERS = 1 << 14  # in one generation's points
_LOG_LENGTH = 1 << 14
_NUMBERS_PER_CALL = 1 << 26  # compiled code returns this often, so that Ctrl-C takes effect
_OBJECTIVE = numba.types.FunctionType(
    numba.void(numba.float64[::1], numba.float64[:, :, ::1], numba.float64[:, ::1])
)
_COMPILING = threading.Lock()


class BlockObjective(Protocol):
    """A compiled objective for one block of runs.

    `kernel(data, x, out)` is a numba function that fills out (points, runs) from x (points, n,
    runs). All three are C-contiguous float64 arrays, and `data` is flat.
    """

    @property
    def kernel(self) -> Any: ...

    @property
    def data(self) -> Floats: ...


class Compiled(NamedTuple):
    """A compiled objective: `block(runs)` builds it for these indices into the seeds.

    It is called from several threads, and an index may repeat.
    """

    block: Callable[[Indices], BlockObjective]


Vectorised = Callable[[Floats], ArrayLike]  # (points, n) to (points,)


@dataclass(frozen=True)
class BatchResult:
    """The results of `run_batch`, with one entry per seed."""

    best_value: Floats  # inf if no value was finite
    best_x: Floats
    evaluations: Indices
    evaluations_to_target: Floats  # inf if it was not reached
    best_at: Floats  # (runs, budgets)
    restarts: Indices
    repairs: Indices
    history: Records | None  # each new best as (run, evaluation, value), in that order


def run_batch(
    objective: Compiled | Vectorised,
    lower: ArrayLike,
    upper: ArrayLike,
    config: CMAConfig | str,
    *,
    seeds: Sequence[int] | NDArray[np.integer],
    iterations: int | None = None,
    evaluations: int | None = None,
    seats: int = 30,
    target: float | None = None,
    budgets: Sequence[int] = (),
    x0: ArrayLike | None = None,
    history: bool = False,
    threads: int | None = None,
) -> BatchResult:
    """Run once per seed, for `iterations` of `seats` or for `evaluations` one after another.

    A run stops at a value of `target` or less. `budgets` are in the unit of the budget; the best
    value at each is what a run with that budget finds, unless the settings depend on the budget,
    as `auto`, `threshold`, `settle` and `run` do. A Python objective is called from this thread.
    """
    low, high = state.checked_box(lower, upper)
    budget = _checked_budget(iterations, evaluations, budgets)
    serial = iterations is None
    if isinstance(config, str):
        rounds = divide_up(budget, max(seats, 1)) if serial else budget
        config = preset(
            config, dimension=low.size, seats=seats, iterations=rounds, has_start=x0 is not None
        )
    settings = state.settings_record(config, low.size, seats, budget, serial=serial, target=target)
    keys = np.array([operator.index(seed) % 2**64 for seed in seeds], np.uint64)
    if keys.size == 0:
        raise ValueError("seeds is empty: give one seed per run")
    if threads is not None and threads < 1:
        raise ValueError(f"threads must be at least 1, not {threads}")

    compiled = isinstance(objective, Compiled)
    max_candidates = config.population_for(seats) if serial else seats
    if serial and config.sequential and not compiled:
        max_candidates = 1  # a Python objective may be costly, so do not evaluate on speculation
    runner = _BlockRunner(
        objective, max_candidates, np.array(budgets, np.int64), history, threading.Event()
    )

    def run_block(runs: Indices) -> BatchResult:
        memory = state.allocate(settings, low, high, keys[runs])
        iteration.prepare(memory, max_candidates)
        if x0 is not None:
            state.set_start(memory, x0)
        return runner.run(Stepper(memory, config, max_candidates), runs)

    workers = (threads or os.cpu_count() or 1) if compiled else 1
    blocks = _split(keys.size, workers, low.size * config.population_for(seats))
    if workers == 1 or len(blocks) == 1:
        return _join([run_block(runs) for runs in blocks])
    # The limit is the process's, so one thread must not lift it while another fits a model.
    with one_blas_thread(), ThreadPoolExecutor(workers) as pool:
        try:
            return _join(list(pool.map(run_block, blocks)))
        finally:
            runner.abandoned.set()


def _checked_budget(iterations: int | None, evaluations: int | None, budgets: Sequence[int]) -> int:
    """Return the one budget that was given, after checking it and the checkpoints in `budgets`."""
    given = [operator.index(count) for count in (iterations, evaluations) if count is not None]
    if len(given) != 1:
        raise ValueError("give the budget as either iterations or evaluations")
    (budget,) = given
    if budget < 1:
        raise ValueError(f"the budget must be at least 1, not {budget}")
    for checkpoint in budgets:
        if not 1 <= operator.index(checkpoint) <= budget:
            raise ValueError(f"budgets must lie between 1 and {budget}, but one is {checkpoint}")
    return budget


def _split(runs: int, workers: int, numbers_per_run: int) -> list[Indices]:
    """Split the runs into blocks of whole groups, with equally many blocks for each worker."""
    groups = divide_up(runs, LANES)
    fitting_cache = _BLOCK_NUMBERS // (LANES * numbers_per_run)
    groups_per_block = min(max(fitting_cache, _FEWEST_GROUPS), _MOST_GROUPS)
    blocks_per_worker = divide_up(groups, groups_per_block * workers)
    blocks = min(blocks_per_worker * workers, groups)
    size = divide_up(groups, blocks) * LANES
    return [np.arange(start, min(start + size, runs)) for start in range(0, runs, size)]


def _join(parts: list[BatchResult]) -> BatchResult:
    """Concatenate the results of the blocks."""
    columns: dict[str, Any] = {}
    for name in vars(parts[0]):
        arrays = [getattr(part, name) for part in parts]
        columns[name] = None if arrays[0] is None else np.concatenate(arrays)
    return BatchResult(**columns)


@dataclass(frozen=True)
class _BlockRunner:
    """Runs the blocks of one call of `run_batch`, and holds what they share."""

    objective: Compiled | Vectorised
    max_candidates: int  # candidates per run in one call of the objective
    budgets: Indices
    history: bool
    abandoned: threading.Event

    def run(self, stepper: Stepper, runs: Indices) -> BatchResult:
        """Run one block to its end. Groups that have ended are left out as it goes."""
        memory, records = stepper.memory, stepper.memory.groups.runs
        log = np.empty(_LOG_LENGTH + self.max_candidates * records.size, state.IMPROVEMENT)
        improvements = [log[:0]]
        while not self.abandoned.is_set():
            running = np.flatnonzero(records["offered"].any(axis=1))
            if running.size == 0:
                break
            records["column"][running] = np.arange(running.size * LANES).reshape(-1, LANES)
            # Columns that offer nothing are evaluated too, so they must hold a valid point.
            x = state.aligned_zeros(self.max_candidates, memory.lower.size, running.size)
            x = x.reshape(self.max_candidates, memory.lower.size, -1)
            x[:] = memory.lower[:, None]
            values = np.zeros((self.max_candidates, running.size * LANES))
            if isinstance(self.objective, Compiled):
                columns = (running[:, None] * LANES + np.arange(LANES)).ravel()
                block = self.objective.block(runs[np.minimum(columns, runs.size - 1)])
                advance = _iterate_compiled if stepper.assistants else _drive
                logged = advance(stepper, running, x, values, log, block)
            else:
                logged = _iterate(stepper, running, x, values, log, self.objective)
            if self.history or self.budgets.size:
                improvements.append(log[:logged].copy())
        return self._result(memory, runs, np.concatenate(improvements))

    def _result(self, memory: CMAMemory, runs: Indices, improvements: Records) -> BatchResult:
        """Collect the results of a block that has ended."""
        records = memory.groups.runs.ravel()[: runs.size]
        by_run = memory.groups.best_point.transpose(0, 2, 1)  # (groups, lanes, coordinates)
        points = by_run.reshape(-1, by_run.shape[2])
        best_x = state.user_units(memory, points[: runs.size])
        best_x[np.isinf(records["best_value"])] = np.nan
        hits = records["evaluations_to_target"]
        return BatchResult(
            best_value=records["best_value"],
            best_x=best_x,
            evaluations=records["evaluations"],
            evaluations_to_target=np.where(hits > 0, hits, np.inf),
            best_at=_best_at(improvements, runs.size, self.budgets),
            restarts=records["restarts"],
            repairs=records["repairs"],
            history=_history(improvements, runs) if self.history else None,
        )


def _drive(
    stepper: Stepper,
    running: Indices,
    x: Floats,
    values: Floats,
    log: Records,
    block: BlockObjective,
) -> int:
    """Run many iterations without leaving compiled code, and return the number of log entries."""
    drive: Any = iteration.drive
    arrays = (stepper.memory, running, x, values, log)
    with _COMPILING:
        # Typed as a function pointer, every objective shares one compiled and cached loop.
        if not drive.overloads:
            drive.compile((*map(numba.typeof, arrays), _OBJECTIVE, numba.float64[::1], numba.int64))
            drive.disable_compile()
    return int(drive(*arrays, block.kernel, block.data, 1 + _NUMBERS_PER_CALL // x.size))


def _iterate_compiled(
    stepper: Stepper,
    running: Indices,
    x: Floats,
    values: Floats,
    log: Records,
    block: BlockObjective,
) -> int:
    """Run one iteration on a compiled objective, with the assistants between the kernels."""
    stepper.ask(running, x)
    block.kernel(block.data, x, values)
    return stepper.tell(running, values, log)


def _iterate(
    stepper: Stepper,
    running: Indices,
    x: Floats,
    values: Floats,
    log: Records,
    objective: Vectorised,
) -> int:
    """Run one iteration on a Python objective, which sees only the points that are offered."""
    stepper.ask(running, x)
    offered = np.arange(len(x))[:, None] < stepper.memory.groups.runs["offered"][running].ravel()
    points = x.transpose(0, 2, 1)[offered]
    answer = np.asarray(objective(points), dtype=float)
    if answer.shape != (len(points),):
        raise ValueError(
            f"the objective must return one value per row: it was given shape {points.shape} "
            f"and returned shape {answer.shape}"
        )
    values[offered] = answer
    return stepper.tell(running, values, log)


def _best_at(improvements: Records, runs: int, budgets: Indices) -> Floats:
    """Return the best value that each run had found within each budget, as (runs, budgets)."""
    ascending = np.sort(budgets)
    # An improvement counts from the first budget that reaches it. The last column is for none.
    first_budget = np.searchsorted(ascending, improvements["budget_needed"])
    found = np.full((runs, budgets.size + 1), np.inf)
    cells = improvements["run"] * found.shape[1] + first_budget
    np.minimum.at(found.ravel(), cells, improvements["value"])
    best_so_far = np.minimum.accumulate(found, axis=1)
    return best_so_far[:, np.searchsorted(ascending, budgets)]


def _history(improvements: Records, runs: Indices) -> Records:
    """Sort a block's improvements by run, and number the runs as in the whole batch."""
    ordered = improvements[np.argsort(improvements["run"], kind="stable")]
    ordered["run"] = runs[ordered["run"]]
    return repack_fields(ordered[["run", "evaluation", "value"]])
