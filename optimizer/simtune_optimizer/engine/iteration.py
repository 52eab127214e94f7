"""The engine's entry points: hand out candidates within seats and budget, and take values back.

`x` is (candidates, n, columns) in the user's units and `values` is (candidates, columns). Each
run knows its column, and a pack's columns are neighbours. `live` lists the packs to work on.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from simtune_numba.memory import store
from simtune_numba.simd import count_nonzero, minimum
from simtune_optimizer.engine import generation, lifecycle, selection
from simtune_optimizer.engine.jit import kernel, subroutine
from simtune_optimizer.engine.lanes import LANES, gather, load
from simtune_optimizer.engine.state import Engine, Floats, Record, Records

Indices = NDArray[np.int64]


@subroutine
def _plan(settings: Record, run: Record, room: int) -> None:
    """How many candidates the run offers next: none when it has ended."""
    # Eq. 13 of Thomaser et al.: a generation starts only if all its iterations fit the budget.
    ahead = 1 if settings.serial or run.told else -(-run.population // settings.seats)
    run.budget_needed = max(run.budget_needed, run.iteration + ahead)
    run.offered = min(run.population - run.told, room)
    ended = run.converged or run.evaluations_to_target or not run.in_use
    if ended or run.budget_needed > settings.iterations:
        run.offered = 0
    elif settings.serial:
        run.offered = min(run.offered, settings.iterations - run.iteration)


@kernel
def prepare(engine: Engine, room: int) -> None:
    """Start new runs, and derive for new and restored ones what their state leaves out."""
    settings, packs = engine.settings[0], engine.packs
    for p in range(len(packs.runs)):
        for lane in range(LANES):
            run = packs.runs[p, lane]
            if run.population == 0:
                run.population = run.large_population = settings.population
                run.sigma, run.best_value = settings.sigma0, math.inf
                generation.begin(settings, packs, p, lane)
            selection.derive_rates(settings, run)
            selection.derive_weights(settings, run, packs.weights[p], lane)
            _plan(settings, run, room)
        lifecycle.factorise(packs.runs[p], packs.covariance[p], packs.factor[p], settings.dimension)


@subroutine
def _offer(runs: Records, points: Floats, lower: Floats, upper: Floats, x: Floats) -> None:
    """Scale the next candidates to the user's box: all lanes at once while they keep in step."""
    first = runs[0]
    in_step = (gather(runs.told) == first.told) & (gather(runs.offered) == first.offered)
    if count_nonzero(in_step) == LANES:
        for row in range(first.offered):
            for i in range(len(lower)):
                scaled = lower[i] + load(points, first.told + row, i) * (upper[i] - lower[i])
                store(x, row, i, first.column, minimum(scaled, upper[i]))
        return
    for lane in range(LANES):
        for row in range(runs[lane].offered):
            for i in range(len(lower)):
                unit = points[runs[lane].told + row, i, lane]
                x[row, i, first.column + lane] = min(
                    lower[i] + unit * (upper[i] - lower[i]), upper[i]
                )


@kernel
def ask(engine: Engine, live: Indices, x: Floats) -> None:
    """Write each run's next `offered` candidates. Asking twice writes the same ones."""
    for p in live:
        runs = engine.packs.runs[p]
        for run in runs:
            run.drawing = run.offered > 0 and not run.sampled
            if run.drawing:
                run.sampled, run.lowest, run.highest = True, math.inf, -math.inf
        if count_nonzero(gather(runs.drawing)):
            generation.sample(engine, p)
        _offer(runs, engine.packs.points[p], engine.lower, engine.upper, x)


@subroutine
def _receive(
    settings: Record, run: Record, new: Floats, values: Floats, lane: int, log: Records, number: int
) -> tuple[int, int]:
    """Take one run's values. Returns the slot of a new best, or -1, and the entries logged.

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
            entry, logged = log[logged], logged + 1
            entry.run, entry.evaluation, entry.value = number, run.evaluations, value
            entry.budget_needed = run.evaluations if settings.serial else run.budget_needed
            if value <= settings.target and not run.evaluations_to_target:
                run.evaluations_to_target = run.evaluations
        run.told += 1
        if settings.serial or row == run.offered - 1:
            run.iteration += 1
            cut = settings.sequential != 0 and selection.cut_short(settings, run)
            run.complete = cut or run.told == run.population
            if run.complete or run.evaluations_to_target:
                break
    return best_slot, logged


@kernel
def tell(engine: Engine, live: Indices, values: Floats, log: Records) -> int:
    """Take the values of the last `ask`. Returns how many improvements it wrote to `log`."""
    settings, packs, scratch = engine.settings[0], engine.packs, engine.scratch
    logged = 0
    for p in live:
        runs = packs.runs[p]
        for lane in range(LANES):
            runs[lane].complete = False
            new, number = values[:, runs[lane].column], p * LANES + lane
            slot, entries = _receive(
                settings, runs[lane], new, packs.values[p], lane, log[logged:], number
            )
            logged += entries
            for i in range(settings.dimension if slot >= 0 else 0):
                packs.best_point[p, i, lane] = packs.points[p, slot, i, lane]
        if count_nonzero(gather(runs.complete)):
            slots = generation.select(settings, packs, scratch, p)
            generation.learn(settings, packs, scratch, p, slots)
            generation.conclude(settings, packs, p)
        for run in runs:
            _plan(settings, run, len(values))
    return logged


@kernel
def drive(
    engine: Engine,
    live: Indices,
    x: Floats,
    values: Floats,
    log: Records,
    objective: Callable[[Floats, Floats, Floats], None],
    data: Floats,
    rounds: int,
) -> int:
    """Ask, evaluate and tell until half the packs have ended or the log may overflow."""
    logged = 0
    ask(engine, live, x)
    for _ in range(rounds):
        rows = running = 0
        for p in live:
            offered = 0
            for run in engine.packs.runs[p]:
                offered = max(offered, run.offered)
            rows, running = max(rows, offered), running + (offered > 0)
        if 2 * running <= len(live) or logged + values.size > len(log):
            break
        objective(data, x[:rows], values[:rows])
        for k in range(len(live)):  # pack by pack, so that `ask` finds it still in the cache
            logged += tell(engine, live[k : k + 1], values, log[logged:])
            ask(engine, live[k : k + 1], x)
    return logged
