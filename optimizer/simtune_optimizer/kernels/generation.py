"""The CMA-ES itself: what happens in one generation, in order, for the runs of group `g`."""

import math

from simtune_numba.memory import store
from simtune_numba.simd import lane_of
from simtune_optimizer.kernels import adaptation, lifecycle, linalg, sampling, schedule, selection
from simtune_optimizer.kernels.jit import inline
from simtune_optimizer.kernels.lanes import LANES, full, gather
from simtune_optimizer.kernels.state import NO_RESTART, TPA, CMAMemory, Groups, Record, Scratch


@inline
def start_search(settings: Record, groups: Groups, g: int, lane: int) -> None:
    """Start or restart a run's search, with its present population and step size."""
    run = groups.runs[g, lane]
    lifecycle.choose_start(settings, run, groups.mean[g], groups.mean_shift[g], lane)
    lifecycle.reset_covariance(
        run, groups.covariance[g], groups.sigma_path[g], groups.covariance_path[g],
        lane, settings.dimension,
    )  # fmt: skip


@inline
def sample(memory: CMAMemory, g: int) -> None:
    """Draw a new generation for each run whose `drawing` is set."""
    settings, groups, scratch = memory.settings[0], memory.groups, memory.scratch
    runs, vectors, n = groups.runs[g], scratch.vectors, settings.dimension
    lengths, work = scratch.keys, scratch.order  # both are free until the values are ranked
    count = 0
    for lane in range(LANES):
        if runs[lane].drawing:
            if settings.finish or runs[lane].narrowing:
                schedule.narrow_for_finish(settings, runs[lane])
            drawn = sampling.draw_normals(
                settings, runs[lane], memory.sequence, scratch.words, scratch.normals[lane]
            )
            count = max(count, drawn)
    sampling.interleave(scratch.normals, vectors, count, n)
    sampling.choose_lengths(settings, runs, vectors, lengths, count)
    if settings.orthogonal or settings.threshold:
        sampling.orthogonalise_and_scale(settings, vectors, lengths, work, count)
    if settings.complementary:
        count = sampling.drop_earlier(settings, runs, vectors, lengths)
    linalg.colour(vectors, count, groups.factor[g], n)
    if settings.step_size == TPA:
        probe, spare = vectors[count], vectors[count + 1]
        length = sampling.write_probe(
            settings, runs, groups.mean_shift[g], groups.factor[g], probe, spare
        )
        store(lengths, count, length)
    sampling.write_offspring(
        settings, runs, groups.mean[g], vectors, lengths,
        groups.steps[g], groups.points[g], groups.lengths[g], count,
    )  # fmt: skip


@inline
def select(settings: Record, groups: Groups, scratch: Scratch, g: int) -> int:
    """Rank each complete generation and weight its slots. Return how many slots are in use."""
    runs, keys, order = groups.runs[g], scratch.keys, scratch.order
    slots = 0
    for run in runs:
        if run.complete:
            slots = max(slots, run.population + run.elites)
    for slot in range(slots):
        store(keys, slot, full(math.inf))
        store(order, slot, full(math.inf))
        store(scratch.mean_weights, slot, full(0.0))
        store(scratch.covariance_weights, slot, full(0.0))
    ranked = 0
    for lane in range(LANES):
        if runs[lane].complete:
            selection.list_candidates(settings, runs[lane], groups.values[g], keys, order, lane)
            ranked = max(ranked, runs[lane].ranked)
    linalg.sort_pairs(keys, order, ranked)
    if settings.elitist and settings.active:
        work, n = scratch.vectors[0], settings.dimension
        selection.measure_elites(
            runs, groups.steps[g], groups.factor[g], groups.lengths[g], work, slots, n
        )
    for lane in range(LANES):
        run = runs[lane]
        run.learning = run.complete and run.lowest < run.highest  # all equal: nothing to learn
        if run.complete:
            run.ranked = min(run.ranked, run.rank_count)
            below, above = keys[(run.ranked - 1) // 2, lane], keys[run.ranked // 2, lane]
            run.median = 0.5 * below + 0.5 * above
        if run.learning:
            selection.assign_weights(
                settings, run, order, groups.weights[g], groups.lengths[g],
                scratch.mean_weights, scratch.covariance_weights, lane,
            )  # fmt: skip
    return slots


@inline
def learn(settings: Record, groups: Groups, scratch: Scratch, g: int, slots: int) -> None:
    """Update the mean, both paths, the covariance, the step size and the elites."""
    runs, shift = groups.runs[g], groups.mean_shift[g]
    rows, n = scratch.rows, settings.dimension
    count = adaptation.list_weighted_slots(scratch.mean_weights, slots, rows)
    adaptation.move_mean(
        runs, groups.mean[g], shift, groups.points[g], scratch.mean_weights, rows[:count], n
    )

    whitened = scratch.vectors[0]
    linalg.whiten(shift, groups.factor[g], whitened, n)
    adaptation.extend_path(runs, groups.sigma_path[g], whitened, gather(runs.csigma), full(1.0))
    path_lengths = math.sqrt(linalg.squared_length(groups.sigma_path[g], n))
    for lane in range(LANES):
        if runs[lane].learning:
            adaptation.set_h_sigma(settings, runs[lane], lane_of(path_lengths, lane))
    path = groups.covariance_path[g]
    adaptation.extend_path(runs, path, shift, gather(runs.cc), gather(runs.h_sigma))

    count = adaptation.list_weighted_slots(scratch.covariance_weights, slots, rows)
    adaptation.update_covariance(
        runs, groups.covariance[g], path, groups.steps[g],
        scratch.covariance_weights, rows[: count + 1], scratch.vectors, n,
    )  # fmt: skip

    for lane in range(LANES):
        run = runs[lane]
        if not run.learning:
            continue
        length = lane_of(path_lengths, lane)
        adaptation.adapt_step_size(
            settings, run, length, groups.values[g], scratch.keys, scratch.order, lane
        )
        if settings.elitist:
            selection.keep_elites(
                run, scratch.order, groups.steps[g], groups.points[g], groups.values[g], lane, n
            )
        if math.isinf(lifecycle.largest_variance(groups.covariance[g], lane, n)):
            run.repairs += 1
            run.sigma = lifecycle.last_valid_spread(run, groups.factor[g], lane, n)
            lifecycle.reset_covariance(
                run, groups.covariance[g], groups.sigma_path[g], path, lane, n
            )


@inline
def end_generation(settings: Record, groups: Groups, g: int) -> None:
    """Factorise the new covariance, and end or restart each search that is finished."""
    runs, covariance, factor = groups.runs[g], groups.covariance[g], groups.factor[g]
    lifecycle.factorise(runs, covariance, factor, settings.dimension)
    for lane in range(LANES):
        run = runs[lane]
        if not run.complete:
            continue
        lifecycle.track_progress(settings, run)
        if not lifecycle.limit_sigma_and_check_end(settings, run, covariance, factor, lane):
            continue
        if settings.restart == NO_RESTART:
            run.converged = True
        else:
            lifecycle.choose_restart_settings(settings, run)
            start_search(settings, groups, g, lane)
            selection.derive_rates(settings, run)
            selection.derive_weights(settings, run, groups.weights[g], lane)
            lifecycle.factorise(runs, covariance, factor, settings.dimension)
