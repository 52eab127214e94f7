"""Starting a search, keeping it numerically stable, and ending or restarting it."""

import math

from simtune_numba.simd import count_nonzero, lane_of
from simtune_optimizer.arrays import Floats
from simtune_optimizer.kernels import draws, linalg, schedule
from simtune_optimizer.kernels.jit import subroutine
from simtune_optimizer.kernels.lanes import LANES
from simtune_optimizer.kernels.state import IPOP, MAX_POPULATION, NO_RESTART, Record, Records

# Spreads are standard deviations of the search distribution, in box widths.
_LARGEST_SPREAD = 10.0
_PLATEAU_SPREAD = 0.5  # a plateau widens the search up to this
_PLATEAU_GROWTH = 1.5
_COLLAPSED = 1e-13  # a few hundred representable numbers across
_NARROW = 1e-4  # of sigma0: flat values now mean the objective's resolution, not a plateau
_FLAT = 1e-14  # the relative difference between a generation's values
_FLAT_WITH_RESTARTS = 1e-12  # the last digits are worth less than a fresh start
_FLAT_GENERATIONS = 5
_LARGEST_AXIS_RATIO = 1e7  # a condition number of 1e14
_LARGEST_VARIANCE = 1e60


@subroutine
def reset_covariance(
    run: Record, covariance: Floats, sigma_path: Floats, covariance_path: Floats, lane: int, n: int
) -> None:
    """Reset the covariance to the identity, and clear the paths and the elites."""
    for i in range(n):
        sigma_path[i, lane] = covariance_path[i, lane] = 0.0
        for j in range(n):
            covariance[i, j, lane] = 1.0 if i == j else 0.0
    run.updates = run.elites = 0
    run.success = 0.0


@subroutine
def choose_start(
    settings: Record, run: Record, mean: Floats, mean_shift: Floats, lane: int
) -> None:
    """Draw a uniform mean, and reset the measures of progress.

    It also draws a last move of the mean, so that TPA's first probes are not wasted.
    """
    key = draws.stream(run.seed, draws.FOR_START, run.restarts)
    for i in range(settings.dimension):
        mean[i, lane] = draws.uniform(key, 2 * i)
        mean_shift[i, lane] = run.sigma * math.sqrt(12.0) * (draws.uniform(key, 2 * i + 1) - 0.5)
    run.restart_best = run.best_median = run.last_median = math.inf
    run.level_generations = run.stalled_generations = 0
    run.progress, run.narrowing = schedule.FIRST_PROGRESS, 0.0


@subroutine
def choose_restart_settings(settings: Record, run: Record) -> None:
    """Choose the population and the step size after a restart. BIPOP follows Hansen (2009)."""
    run.restarts += 1
    run.sigma = settings.sigma0
    first = settings.population
    factor = settings.ipop_factor if settings.restart == IPOP else settings.bipop_factor
    run.small_regime = settings.restart != IPOP and run.small_evaluations < run.large_evaluations
    if run.small_regime:
        key = draws.stream(run.seed, draws.FOR_REGIME, run.restarts)
        growth = max(run.large_population / (factor * first), 1.0)
        u = draws.uniform(key, run.restarts)
        run.population = int(first * math.pow(growth, u * u))
        run.sigma *= math.pow(0.01, draws.uniform(key, run.restarts + 1))
    else:
        run.large_population = min(run.large_population * factor, max(MAX_POPULATION, first))
        run.population = int(run.large_population)


@subroutine
def largest_variance(covariance: Floats, lane: int, n: int) -> float:
    """Return the covariance's largest diagonal entry, or infinity if the diagonal is degenerate."""
    largest = 0.0
    for i in range(n):
        if not abs(covariance[i, i, lane]) < _LARGEST_VARIANCE:
            return math.inf
        largest = max(largest, covariance[i, i, lane])
    return largest if largest > 1 / _LARGEST_VARIANCE else math.inf


@subroutine
def last_valid_spread(run: Record, factor: Floats, lane: int, n: int) -> float:
    """Return how wide the search was, by its last valid Cholesky factor."""
    widest = 0.0
    for i in range(n):
        widest = max(widest, factor[i, i, lane])
    return float(run.sigma * widest)


@subroutine
def factorise(runs: Records, covariance: Floats, factor: Floats, n: int) -> None:
    """Compute the Cholesky factors, adding as little as it takes to a degenerate diagonal."""
    for attempt in range(100):  # from the 14th on, the addition outweighs the variances
        definite = linalg.cholesky(covariance, factor, n)
        if count_nonzero(definite) == LANES:
            return
        for lane in range(LANES):
            if not lane_of(definite, lane):
                runs[lane].repairs += attempt == 0
                extra = 1e-13 * math.pow(10.0, float(attempt))
                extra *= largest_variance(covariance, lane, n)
                for i in range(n):
                    covariance[i, i, lane] += extra


@subroutine
def track_progress(settings: Record, run: Record) -> None:
    """Update the run's counters and best values at the end of a generation."""
    improved = run.lowest < run.restart_best or run.median < run.best_median
    run.stalled_generations = 0 if improved else run.stalled_generations + 1
    tolerance = _FLAT if settings.restart == NO_RESTART else _FLAT_WITH_RESTARTS
    is_flat = run.highest - run.lowest <= tolerance * abs(run.lowest)  # false if any has failed
    run.level_generations = run.level_generations + 1 if is_flat else 0
    run.restart_best = min(run.restart_best, run.lowest)
    run.best_median = min(run.best_median, run.median)
    if run.small_regime:
        run.small_evaluations += run.told
    elif run.restarts > 0:
        run.large_evaluations += run.told
    run.generation += 1
    run.size = run.told
    run.told = run.sampled = 0


@subroutine
def limit_sigma_and_check_end(
    settings: Record, run: Record, covariance: Floats, factor: Floats, lane: int
) -> bool:
    """Keep the step size in range, and say whether the search has converged or stalled."""
    n = settings.dimension
    widest = math.sqrt(largest_variance(covariance, lane, n))
    narrowest = widest
    for i in range(n):
        narrowest = min(narrowest, factor[i, i, lane])
    narrow = run.sigma * narrowest < _NARROW * settings.sigma0
    on_plateau = not run.learning and run.level_generations > 0 and not narrow
    if on_plateau and run.sigma * widest < _PLATEAU_SPREAD:
        run.sigma *= _PLATEAU_GROWTH
    run.sigma = min(run.sigma, _LARGEST_SPREAD / widest)

    if run.sigma * widest < _COLLAPSED or (narrow and run.level_generations >= _FLAT_GENERATIONS):
        return True
    if settings.restart == NO_RESTART:
        return False
    patience = 30 * n / run.population  # the windows of the tutorial's appendix B.3
    return bool(
        run.level_generations > 10 + patience
        or run.stalled_generations > 120 + patience
        or widest > _LARGEST_AXIS_RATIO * narrowest
    )
