"""Selection: which candidates are ranked, what each rank weighs, and which become elites."""

import math

from simtune_numba.memory import store
from simtune_numba.simd import count_nonzero, where
from simtune_optimizer import formulas
from simtune_optimizer.arrays import Floats
from simtune_optimizer.kernels import linalg
from simtune_optimizer.kernels.jit import subroutine
from simtune_optimizer.kernels.lanes import gather, load
from simtune_optimizer.kernels.sampling import first_sampled_slot
from simtune_optimizer.kernels.state import CSA, Record, Records


@subroutine
def _given_or(run: Record, given: float, formula: float) -> float:
    """Return the setting, or the textbook's value if the setting is NaN or the run is cautious."""
    return formula if run.cautious or math.isnan(given) else given


@subroutine
def derive_rates(settings: Record, run: Record) -> None:
    """Set the constants that follow from the population (Hansen's tutorial, Table 1)."""
    n = settings.dimension
    run.rank_count = formulas.rank_count(run.population, settings.pairwise != 0)
    run.parents = formulas.parent_count(run.rank_count, _given_or(run, settings.parent_ratio, 0.5))
    mueff = formulas.selection_mass(settings.weights, 0, run.parents, run.parents, run.rank_count)
    run.mueff = mueff
    run.c1 = _given_or(run, settings.c1, formulas.textbook_c1(n, mueff))
    alpha = _given_or(run, settings.alpha_mu, 2.0)
    cmu = alpha * (mueff - 2 + 1 / mueff) / ((n + 2) * (n + 2) + alpha * mueff / 2)
    run.cmu = min(1 - run.c1, _given_or(run, settings.cmu, cmu))
    run.cc = _given_or(run, settings.cc, (4 + mueff / n) / (n + 4 + 2 * mueff / n))
    csigma = (mueff + 2) / (n + mueff + 5) if settings.step_size == CSA else 0.3
    run.csigma = _given_or(run, settings.csigma, csigma)
    excess = math.sqrt(max((mueff - 1) / (n + 1), 1.0)) - 1
    run.damping = _given_or(run, settings.damping, 1 + run.csigma + 2 * excess)


@subroutine
def derive_weights(settings: Record, run: Record, weights: Floats, lane: int) -> None:
    """Write the weight of each rank.

    The parents' weights sum to 1. The sizes of the rest, which only the active update uses, sum to
    alpha.
    """
    parents, count = run.parents, run.rank_count
    head = tail = 0.0  # the sums of the parents' weights, and of the sizes of the others
    for rank in range(count):
        weight = formulas.raw_weight(settings.weights, rank, parents, count)
        weights[rank, lane] = weight
        head += weight if rank < parents else 0.0
        tail += 0.0 if rank < parents else abs(weight)
    tail_mass = formulas.selection_mass(settings.weights, parents, count, parents, count)
    # modcma, which the paper ran, divides c1 by mu here; the tutorial divides by cmu.
    alpha = min(1 + run.c1 / parents, 1 + 2 * tail_mass / (run.mueff + 2))
    alpha = min(alpha, (1 - run.c1 - run.cmu) / max(settings.dimension * run.cmu, linalg.TINY))
    for rank in range(count):
        weights[rank, lane] *= 1 / head if rank < parents else alpha / tail


@subroutine
def ends_early(settings: Record, run: Record) -> bool:
    """Say whether sequential selection ends the generation now.

    It does once there are enough offspring to choose from, and one of them is a new best.
    """
    if run.told <= run.parents * (2 if settings.pairwise else 1):
        return False
    return bool(run.lowest < run.restart_best)


@subroutine
def list_candidates(
    settings: Record, run: Record, values: Floats, keys: Floats, order: Floats, lane: int
) -> None:
    """List the values and the slots of the offspring and the elites that are to be ranked."""
    count = 0
    stride = 2 if settings.pairwise else 1
    for first in range(0, run.told, stride):
        last = min(first + stride, run.told) - 1
        slot = last if values[last, lane] < values[first, lane] else first
        keys[count, lane], order[count, lane] = values[slot, lane], slot
        count += 1
    for slot in range(run.population, run.population + run.elites):
        keys[count, lane], order[count, lane] = values[slot, lane], slot
        count += 1
    run.ranked = count


@subroutine
def measure_elites(
    runs: Records, steps: Floats, factor: Floats, lengths: Floats, work: Floats, slots: int, n: int
) -> None:
    """Write the squared length of each elite's z under the present covariance.

    The active update needs it.
    """
    for slot in range(slots):
        elite = gather(runs.complete) * (gather(runs.population) < slot + 1)
        if count_nonzero(elite):
            linalg.whiten(steps[slot], factor, work, n)
            store(lengths, slot, where(elite, linalg.squared_length(work, n), load(lengths, slot)))


@subroutine
def assign_weights(
    settings: Record,
    run: Record,
    order: Floats,
    weights: Floats,
    lengths: Floats,
    mean_weights: Floats,
    covariance_weights: Floats,
    lane: int,
) -> None:
    """Turn the weights by rank into each slot's weight in the new mean and covariance."""
    active = settings.active != 0
    for rank in range(run.ranked if active else run.parents):
        slot, weight = int(order[rank, lane]), weights[rank, lane]
        if rank < run.parents:
            mean_weights[slot, lane] = weight
        if active and weight < 0:  # tutorial, Eq. 46: keeps the covariance positive definite
            length = lengths[slot, lane]
            weight *= settings.dimension / length if length > linalg.TINY else 0.0
        covariance_weights[slot, lane] = run.cmu * weight
    # A step and its mirror image have the same outer product, so one can carry both weights.
    paired = run.population if settings.mirrored else first_sampled_slot(settings)
    for slot in range(1, paired, 2):
        covariance_weights[slot - 1, lane] += covariance_weights[slot, lane]
        covariance_weights[slot, lane] = 0.0


@subroutine
def keep_elites(
    run: Record,
    order: Floats,
    steps: Floats,
    points: Floats,
    values: Floats,
    lane: int,
    n: int,
) -> None:
    """Copy the offspring that became parents over the elites that no longer are."""
    dropped = run.parents  # the rank from which to look for the next elite to overwrite
    unused = run.population  # the next empty slot, while there are no elites yet
    for rank in range(run.parents):
        slot = int(order[rank, lane])
        if slot >= run.population:
            continue
        if run.elites == 0:
            target = unused
            unused += 1
        else:
            while order[dropped, lane] < run.population:
                dropped += 1
            target = int(order[dropped, lane])
            dropped += 1
        values[target, lane] = values[slot, lane]
        for i in range(n):
            steps[target, i, lane] = steps[slot, i, lane]
            points[target, i, lane] = points[slot, i, lane]
    run.elites = run.parents
