"""The rules of `[stop]`.

`Search._reason_to_stop` adds the budget, convergence and plateaus, and `search/alarms.py` stops a
job whose batch has failed.
"""

from collections.abc import Callable

from simtune.problem.search_state import SearchState, StopReason
from simtune.study.study import Study

Standing = tuple[float, float]  # the violation and the loss of a search's best point


def rule_to_stop(
    study: Study,
    state: SearchState,
    standing_after: Callable[[int], Standing | None],
    iterations_ahead: int,
) -> StopReason | None:
    """Name the rule of `[stop]` that ends the search now, or return None.

    `standing_after` says how the best point stood after a given iteration. `iterations_ahead` must
    fit before the deadline: they are those of the next batch and of the validation.
    """
    stop = study.stop
    if stop.target is not None and (now := standing_after(state.last)):
        violation, loss = now
        if violation == 0 and loss <= study.objective.sign * stop.target:
            return "target"
    if stop.patience is not None:
        before = standing_after(_earlier_iteration(state, stop.patience))
        if before and (now := standing_after(state.last)) and _has_stalled(study, before, now):
            return "patience"
    return None if has_time(study, state, iterations_ahead) else "deadline"


def has_time(study: Study, state: SearchState, iterations: int) -> bool:
    """Say whether so many iterations will end before the deadline, at the recent pace."""
    return study.stop.seconds_left(state.seconds) >= state.pace * iterations


def _earlier_iteration(state: SearchState, iterations: int) -> int:
    """Count back so many iterations, skipping those that measured noise and so made no progress."""
    reached = state.last - iterations
    for first, last in reversed(state.noise_checks):
        if last > reached:
            reached -= last + 1 - first
    return reached


def _has_stalled(study: Study, before: Standing, now: Standing) -> bool:
    """Say whether the best point has neither gained enough nor come nearer to being feasible."""
    (violation_before, loss_before), (violation, loss) = before, now
    return violation >= violation_before and loss_before - loss <= study.stop.min_gain
