"""From values to weights: who competes, what each rank is worth, and who survives."""

import math

from simtune_numba.memory import store
from simtune_numba.simd import count_nonzero, where
from simtune_optimizer import formulas
from simtune_optimizer.engine import linalg
from simtune_optimizer.engine.jit import subroutine
from simtune_optimizer.engine.lanes import gather, load
from simtune_optimizer.engine.sampling import first_sampled_slot
from simtune_optimizer.engine.state import CSA, Floats, Record, Records


@subroutine
def _given_or(run: Record, given: float, formula: float) -> float:
    return formula if run.cautious or math.isnan(given) else given


@subroutine
def derive_rates(settings: Record, run: Record) -> None:
    """The constants that follow from the population (Hansen's tutorial, Table 1)."""
    n = settings.dimension
    run.contestants = formulas.contestant_count(run.population, settings.pairwise != 0)
    run.parents = formulas.parent_count(run.contestants, _given_or(run, settings.parent_ratio, 0.5))
    mueff = formulas.selection_mass(settings.weights, 0, run.parents, run.parents, run.contestants)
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
    """The parents' weights sum to 1; the rest, which only the active update uses, to alpha."""
    parents, count = run.parents, run.contestants
    head = tail = 0.0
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
def cut_short(settings: Record, run: Record) -> bool:
    """Sequential selection: there are enough offspring to choose from, and one is a new best."""
    if run.told <= run.parents * (2 if settings.pairwise else 1):
        return False
    return bool(run.lowest < run.restart_best)


@subroutine
def enter(
    settings: Record, run: Record, values: Floats, keys: Floats, order: Floats, lane: int
) -> None:
    """List the values and slots of everyone who competes."""
    count = 0
    group = 2 if settings.pairwise else 1
    for first in range(0, run.told, group):
        last = min(first + group, run.told) - 1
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
    """The length of each elite's z under today's covariance, which the active update needs."""
    for slot in range(slots):
        elite = gather(runs.complete) * (gather(runs.population) < slot + 1)
        if count_nonzero(elite):
            linalg.whiten(steps[slot], factor, work, n)
            store(lengths, slot, where(elite, linalg.squared_length(work, n), load(lengths, slot)))


@subroutine
def share_out(
    settings: Record,
    run: Record,
    order: Floats,
    weights: Floats,
    lengths: Floats,
    mean_shares: Floats,
    covariance_shares: Floats,
    lane: int,
) -> None:
    """Turn weights by rank into each slot's share in the new mean and the new covariance."""
    active = settings.active != 0
    for rank in range(run.ranked if active else run.parents):
        slot, weight = int(order[rank, lane]), weights[rank, lane]
        if rank < run.parents:
            mean_shares[slot, lane] = weight
        if active and weight < 0:  # tutorial, Eq. 46: keeps the covariance positive definite
            length = lengths[slot, lane]
            weight *= settings.dimension / length if length > linalg.TINY else 0.0
        covariance_shares[slot, lane] = run.cmu * weight
    # A step and its mirror image have the same outer product, so one of them can carry both shares.
    paired = run.population if settings.mirrored else first_sampled_slot(settings)
    for slot in range(1, paired, 2):
        covariance_shares[slot - 1, lane] += covariance_shares[slot, lane]
        covariance_shares[slot, lane] = 0.0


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
    dropped, fresh = run.parents, run.population
    for rank in range(run.parents):
        slot = int(order[rank, lane])
        if slot >= run.population:
            continue
        if run.elites == 0:
            home, fresh = fresh, fresh + 1
        else:
            while order[dropped, lane] < run.population:
                dropped += 1
            home, dropped = int(order[dropped, lane]), dropped + 1
        values[home, lane] = values[slot, lane]
        for i in range(n):
            steps[home, i, lane] = steps[slot, i, lane]
            points[home, i, lane] = points[slot, i, lane]
    run.elites = run.parents
