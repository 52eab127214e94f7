"""The entry points: hand out candidates within seats and budget, and take their values back.

`x` is (candidates, n, columns) in the user's units and `values` is (candidates, columns). Each run
knows its column, and a group's columns are neighbours. `running` lists the groups to work on, and
`max_candidates` is how many candidates of one run `x` can hold.
"""

import math
from collections.abc import Callable

from simtune_numba.memory import store
from simtune_numba.simd import count_nonzero, minimum
from simtune_optimizer.arrays import Floats, Indices
from simtune_optimizer.formulas import divide_up
from simtune_optimizer.kernels import generation, lifecycle, selection
from simtune_optimizer.kernels.jit import kernel, subroutine
from simtune_optimizer.kernels.lanes import LANES, gather, load
from simtune_optimizer.kernels.state import CMAMemory, Record, Records


@subroutine
def _plan_next_ask(settings: Record, run: Record, max_candidates: int) -> None:
    """Set how many candidates the run offers next, which is none once it has ended."""
    # Eq. 13 of Thomaser et al.: a generation starts only if all its iterations fit the budget.
    reserved = 1 if settings.serial or run.told else divide_up(run.population, settings.seats)
    run.budget_needed = max(run.budget_needed, run.iteration + reserved)
    run.offered = min(run.population - run.told, max_candidates)
    ended = run.converged or run.evaluations_to_target or not run.in_use
    if ended or run.budget_needed > settings.iterations:
        run.offered = 0
    elif settings.serial:
        run.offered = min(run.offered, settings.iterations - run.iteration)


@kernel
def prepare(memory: CMAMemory, max_candidates: int) -> None:
    """Start the runs that are new, and derive every run's rates, weights and Cholesky factor.

    Call it after allocating, after restoring a state, and where `RunView` says so.
    """
    settings, groups = memory.settings[0], memory.groups
    for g in range(len(groups.runs)):
        for lane in range(LANES):
            run = groups.runs[g, lane]
            if run.population == 0:
                run.population = run.large_population = settings.population
                run.sigma, run.best_value = settings.sigma0, math.inf
                generation.start_search(settings, groups, g, lane)
            selection.derive_rates(settings, run)
            selection.derive_weights(settings, run, groups.weights[g], lane)
            _plan_next_ask(settings, run, max_candidates)
        lifecycle.factorise(
            groups.runs[g], groups.covariance[g], groups.factor[g], settings.dimension
        )


@subroutine
def _offer(runs: Records, points: Floats, lower: Floats, upper: Floats, x: Floats) -> None:
    """Write the next candidates to `x`, scaled to the user's box.

    It handles all lanes at once if they are equally far through their generations.
    """
    first = runs[0]
    aligned = (gather(runs.told) == first.told) & (gather(runs.offered) == first.offered)
    if count_nonzero(aligned) == LANES:
        for row in range(first.offered):
            for i in range(len(lower)):
                scaled = lower[i] + load(points, first.told + row, i) * (upper[i] - lower[i])
                store(x, row, i, first.column, minimum(scaled, upper[i]))
        return
    for lane in range(LANES):
        for row in range(runs[lane].offered):
            for i in range(len(lower)):
                unit = points[runs[lane].told + row, i, lane]
                coordinate = lower[i] + unit * (upper[i] - lower[i])
                x[row, i, first.column + lane] = min(coordinate, upper[i])


@kernel
def ask(memory: CMAMemory, running: Indices, x: Floats) -> None:
    """Write each run's next `offered` candidates. Asking twice writes the same ones."""
    for g in running:
        runs = memory.groups.runs[g]
        for run in runs:
            run.drawing = run.offered > 0 and not run.sampled
            if run.drawing:
                run.sampled = True
                run.lowest, run.highest = math.inf, -math.inf
        if count_nonzero(gather(runs.drawing)):
            generation.sample(memory, g)
        _offer(runs, memory.groups.points[g], memory.lower, memory.upper, x)


@subroutine
def _receive(
    settings: Record, run: Record, new: Floats, values: Floats, lane: int, log: Records, number: int
) -> tuple[int, int]:
    """Take one run's values. Return the slot of a new best, or -1, and the number of log entries.

    Under a serial budget several one-seat iterations are offered at once, on speculation. Values
    after the one that ends the generation or hits the target are dropped, as if never asked for.
    """
    best_slot, logged = -1, 0
    for row in range(run.offered):
        value = new[row] if math.isfinite(new[row]) else math.inf
        values[run.told, lane] = value
        run.lowest, run.highest = min(run.lowest, value), max(run.highest, value)
        run.evaluations += 1
        if value < run.best_value:
            run.best_value, best_slot = value, run.told
            entry = log[logged]
            logged += 1
            entry.run, entry.evaluation, entry.value = number, run.evaluations, value
            entry.budget_needed = run.evaluations if settings.serial else run.budget_needed
            if value <= settings.target and not run.evaluations_to_target:
                run.evaluations_to_target = run.evaluations
        run.told += 1
        if settings.serial or row == run.offered - 1:
            run.iteration += 1
            cut = settings.sequential != 0 and selection.ends_early(settings, run)
            run.complete = cut or run.told == run.population
            if run.complete or run.evaluations_to_target:
                break
    return best_slot, logged


@kernel
def tell(memory: CMAMemory, running: Indices, values: Floats, log: Records) -> int:
    """Take the values of the last `ask`, and return how many improvements were written to `log`."""
    settings, groups, scratch = memory.settings[0], memory.groups, memory.scratch
    logged = 0
    for g in running:
        runs = groups.runs[g]
        for lane in range(LANES):
            runs[lane].complete = False
            new, number = values[:, runs[lane].column], g * LANES + lane
            slot, entries = _receive(
                settings, runs[lane], new, groups.values[g], lane, log[logged:], number
            )
            logged += entries
            if slot >= 0:
                for i in range(settings.dimension):
                    groups.best_point[g, i, lane] = groups.points[g, slot, i, lane]
        if count_nonzero(gather(runs.complete)):
            slots = generation.select(settings, groups, scratch, g)
            generation.learn(settings, groups, scratch, g, slots)
            generation.end_generation(settings, groups, g)
        for run in runs:
            _plan_next_ask(settings, run, len(values))
    return logged


@kernel
def drive(
    memory: CMAMemory,
    running: Indices,
    x: Floats,
    values: Floats,
    log: Records,
    objective: Callable[[Floats, Floats, Floats], None],
    data: Floats,
    rounds: int,
) -> int:
    """Ask, evaluate and tell up to `rounds` times, and return how many improvements were logged.

    It returns early once half the groups have ended, or if the log might overflow.
    """
    logged = 0
    ask(memory, running, x)
    for _ in range(rounds):
        rows = unfinished = 0
        for g in running:
            offered = 0
            for run in memory.groups.runs[g]:
                offered = max(offered, run.offered)
            rows = max(rows, offered)
            unfinished += offered > 0
        if 2 * unfinished <= len(running) or logged + values.size > len(log):
            break
        objective(data, x[:rows], values[:rows])
        for k in range(len(running)):  # group by group, so that `ask` finds it still in the cache
            logged += tell(memory, running[k : k + 1], values, log[logged:])
            ask(memory, running[k : k + 1], x)
    return logged
