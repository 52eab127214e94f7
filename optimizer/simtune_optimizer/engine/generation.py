"""The CMA-ES itself: the steps of one generation in their order, for pack `p`."""

import math

from simtune_numba.memory import store
from simtune_numba.simd import lane_of
from simtune_optimizer.engine import adaptation, lifecycle, linalg, sampling, schedule, selection
from simtune_optimizer.engine.jit import inline
from simtune_optimizer.engine.lanes import LANES, full, gather
from simtune_optimizer.engine.state import NO_RESTART, TPA, Engine, Packs, Record, Scratch


@inline
def begin(settings: Record, packs: Packs, p: int, lane: int) -> None:
    """Start a search with the run's present population and step size."""
    run = packs.runs[p, lane]
    lifecycle.choose_start(settings, run, packs.mean[p], packs.mean_shift[p], lane)
    paths = packs.sigma_path[p], packs.covariance_path[p]
    lifecycle.forget_shape(run, packs.covariance[p], paths[0], paths[1], lane, settings.dimension)


@inline
def sample(engine: Engine, p: int) -> None:
    """Give a new generation to each run that is drawing."""
    settings, packs, scratch = engine.settings[0], engine.packs, engine.scratch
    runs, vectors, lengths, n = packs.runs[p], scratch.vectors, scratch.keys, settings.dimension
    count = 0
    for lane in range(LANES):
        if runs[lane].drawing:
            if settings.finish or runs[lane].narrowing:
                schedule.narrow_for_finish(settings, runs[lane])
            drawn = sampling.draw_normals(
                settings, runs[lane], engine.sequence, scratch.words, scratch.normals[lane]
            )
            count = max(count, drawn)
    sampling.interleave(scratch.normals, vectors, count, n)
    sampling.measure(settings, runs, vectors, lengths, count)
    if settings.orthogonal or settings.threshold:
        sampling.shape(settings, vectors, lengths, scratch.order, count)
    if settings.complementary:
        count = sampling.drop_earlier(settings, runs, vectors, lengths)
    linalg.colour(vectors, count, packs.factor[p], n)
    if settings.step_size == TPA:
        length = sampling.aim_probe(
            settings, runs, packs.mean_shift[p], packs.factor[p], vectors[count], vectors[count + 1]
        )
        store(lengths, count, length)
    sampling.place(
        settings, runs, packs.mean[p], vectors, lengths,
        packs.steps[p], packs.points[p], packs.lengths[p], count,
    )  # fmt: skip


@inline
def select(settings: Record, packs: Packs, scratch: Scratch, p: int) -> int:
    """Rank each complete generation and weigh its slots. Returns how many slots are in play."""
    runs, keys, order = packs.runs[p], scratch.keys, scratch.order
    slots = 0
    for run in runs:
        if run.complete:
            slots = max(slots, run.population + run.elites)
    for slot in range(slots):
        store(keys, slot, full(math.inf))
        store(order, slot, full(math.inf))
        store(scratch.mean_shares, slot, full(0.0))
        store(scratch.covariance_shares, slot, full(0.0))
    ranked = 0
    for lane in range(LANES):
        if runs[lane].complete:
            selection.enter(settings, runs[lane], packs.values[p], keys, order, lane)
            ranked = max(ranked, runs[lane].ranked)
    linalg.sort_pairs(keys, order, ranked)
    if settings.elitist and settings.active:
        work, n = scratch.vectors[0], settings.dimension
        selection.measure_elites(
            runs, packs.steps[p], packs.factor[p], packs.lengths[p], work, slots, n
        )
    for lane in range(LANES):
        run = runs[lane]
        run.learning = run.complete and run.lowest < run.highest  # all equal: nothing to learn
        if run.complete:
            run.ranked = min(run.ranked, run.contestants)
            run.median = 0.5 * keys[(run.ranked - 1) // 2, lane] + 0.5 * keys[run.ranked // 2, lane]
        if run.learning:
            selection.share_out(
                settings, run, order, packs.weights[p], packs.lengths[p],
                scratch.mean_shares, scratch.covariance_shares, lane,
            )  # fmt: skip
    return slots


@inline
def learn(settings: Record, packs: Packs, scratch: Scratch, p: int, slots: int) -> None:
    """Update the mean, both paths, the covariance, the step size and the elites."""
    runs, shift, rows, n = packs.runs[p], packs.mean_shift[p], scratch.rows, settings.dimension
    count = adaptation.rows_with_a_share(scratch.mean_shares, slots, rows)
    adaptation.move_mean(
        runs, packs.mean[p], shift, packs.points[p], scratch.mean_shares, rows[:count], n
    )

    whitened = scratch.vectors[0]
    linalg.whiten(shift, packs.factor[p], whitened, n)
    adaptation.extend_path(runs, packs.sigma_path[p], whitened, gather(runs.csigma), full(1.0))
    path_lengths = math.sqrt(linalg.squared_length(packs.sigma_path[p], n))
    for lane in range(LANES):
        if runs[lane].learning:
            adaptation.gate_covariance_path(settings, runs[lane], lane_of(path_lengths, lane))
    path = packs.covariance_path[p]
    adaptation.extend_path(runs, path, shift, gather(runs.cc), gather(runs.path_gain))

    count = adaptation.rows_with_a_share(scratch.covariance_shares, slots, rows)
    adaptation.update_covariance(
        runs, packs.covariance[p], path, packs.steps[p],
        scratch.covariance_shares, rows[: count + 1], scratch.vectors, n,
    )  # fmt: skip

    for lane in range(LANES):
        run = runs[lane]
        if not run.learning:
            continue
        length = lane_of(path_lengths, lane)
        adaptation.adapt_step_size(
            settings, run, length, packs.values[p], scratch.keys, scratch.order, lane
        )
        if settings.elitist:
            selection.keep_elites(
                run, scratch.order, packs.steps[p], packs.points[p], packs.values[p], lane, n
            )
        if math.isinf(lifecycle.largest_variance(packs.covariance[p], lane, n)):
            run.repairs += 1
            run.sigma = lifecycle.spread_before(run, packs.factor[p], lane, n)
            lifecycle.forget_shape(run, packs.covariance[p], packs.sigma_path[p], path, lane, n)


@inline
def conclude(settings: Record, packs: Packs, p: int) -> None:
    """Factorise the new covariance; then end or restart each search that is exhausted."""
    runs, covariance, factor = packs.runs[p], packs.covariance[p], packs.factor[p]
    lifecycle.factorise(runs, covariance, factor, settings.dimension)
    for lane in range(LANES):
        run = runs[lane]
        if not run.complete:
            continue
        lifecycle.track_progress(settings, run)
        if not lifecycle.is_exhausted(settings, run, covariance, factor, lane):
            continue
        if settings.restart == NO_RESTART:
            run.converged = True
        else:
            lifecycle.choose_regime(settings, run)
            begin(settings, packs, p, lane)
            selection.derive_rates(settings, run)
            selection.derive_weights(settings, run, packs.weights[p], lane)
            lifecycle.factorise(runs, covariance, factor, settings.dimension)
