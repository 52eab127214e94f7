"""The rules of `[stop]`."""

from simtune.store.evaluations import EvaluationLog
from simtune.store.searches import SearchState, StopReason
from simtune.study.study import Study


def rule_to_stop(
    study: Study, evaluations: EvaluationLog, state: SearchState, iterations_ahead: int
) -> StopReason | None:
    """`iterations_ahead` must fit before the deadline: the next batch, and the validation."""
    if _has_reached_target(study, evaluations):
        return "target"
    if _has_stalled(study, evaluations, state.last):
        return "patience"
    is_late = study.stop.seconds_left(state.seconds) < state.pace * iterations_ahead
    return "deadline" if is_late else None


def _has_reached_target(study: Study, evaluations: EvaluationLog) -> bool:
    sign, target = study.objective.sign, study.stop.target
    if target is None or (best := evaluations.best(sign)) is None:
        return False
    return sign * (best.objective or 0.0) <= sign * target


def _has_stalled(study: Study, evaluations: EvaluationLog, iteration: int) -> bool:
    """Coming nearer to being feasible is progress too."""
    if study.stop.patience is None:
        return False
    before, now = (
        evaluations.database.execute(
            "SELECT violation, objective * ? FROM iterations WHERE run = ? AND iteration <= ? "
            "ORDER BY iteration DESC LIMIT 1",
            [study.objective.sign, evaluations.run, until],
        )
        for until in (iteration - study.stop.patience, iteration)
    )
    if not before:
        return False
    (violation_before, loss_before), (violation, loss) = before[0], now[0]
    return bool(violation >= violation_before and loss_before - loss <= study.stop.min_gain)
