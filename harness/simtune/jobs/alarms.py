"""Signs that going on would waste seats: everything fails, or nothing makes a difference."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from simtune.errors import JobError
from simtune.pool.pool import seat_log
from simtune.store.evaluations import Evaluation, EvaluationLog
from simtune.study.study import Study

# With few seats one iteration is little evidence, so at least this many results must agree.
FAILURES_ON_ONE_SEAT = 5
EQUAL_FROM_THE_START = 3
EQUAL_LATER = 12


def has_failed(study: Study, evaluations: EvaluationLog, first: int, last: int) -> bool:
    """Whether the batch of these iterations brought no result at all."""
    if study.optimizer.keep_going or evaluations.unsettled(first, last):
        return False
    results = evaluations.between(first, last)
    is_little = 0 < len(results) < min(max(study.pool.seats, 2), FAILURES_ON_ONE_SEAT)
    if is_little and results[0].role == "search":
        results = evaluations.last(FAILURES_ON_ONE_SEAT)
    return len(results) > 1 and all(result.status != "ok" for result in results)


def failure_error(failures: Sequence[Evaluation], folder: Path) -> JobError:
    first = failures[0]
    causes = Counter(f"{failure.status}: {failure.message}" for failure in failures)
    lines = [
        f"Every simulation of iteration {first.iteration} failed:"
        if first.iteration
        else "The baseline (every parameter at its default) failed:",
        *(
            f"  {count} x {cause}" if count > 1 else f"  {cause}"
            for cause, count in causes.most_common(3)
        ),
    ]
    if (log := seat_log(folder / "logs", first.seat or 0)).exists():
        lines.append(f"The simulator's output is in {log}")
    lines.append("Fix the cause and run the same command again, which repeats what failed here.")
    if first.iteration:
        lines.append("If that takes a change to the model's files, add --accept-model-change.")
        lines.append("If the candidates are to blame, add --set optimizer.keep_going=true.")
    return JobError("\n".join(lines))


def is_flat(study: Study, evaluations: EvaluationLog, results: Sequence[Evaluation]) -> bool:
    """Whether the search has reached a plateau. Raises if it has never seen anything else."""
    if study.optimizer.keep_going or not _agree(results):
        return False
    window = max(len(results), EQUAL_LATER)
    recent = [result for result in evaluations.last(window + 1) if result.role == "search"]
    if not _agree(recent[-window:]):
        return False
    points = {tuple(result.parameters.values()) for result in recent}
    is_all_alike = len(recent) <= window and _agree([*evaluations.between(0, 0), *recent])
    if is_all_alike and len(points) >= EQUAL_FROM_THE_START:
        raise flat_error(study, len(recent), recent[-1].objective)
    return len(recent) > window


def flat_error(study: Study, count: int, value: float | None) -> JobError:
    causes = study.require_simulator().dead_parameter_causes()
    return JobError(
        f"All {count} candidates returned the same value, {value!r}, "
        "so the parameters do not seem to reach the model.\n"
        + "".join(f"  Likely cause: {cause}\n" for cause in causes)
        + "`simtune check` tries them one by one. "
        "To search on regardless, add --set optimizer.keep_going=true."
    )


def _agree(results: Sequence[Evaluation]) -> bool:
    scores = {(result.objective, result.violation) for result in results}
    return len(scores) == 1 and results[0].status == "ok"
