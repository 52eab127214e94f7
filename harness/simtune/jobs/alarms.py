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
EQUAL_FROM_THE_START = 4
EQUAL_LATER = 12


def has_failed(study: Study, evaluations: EvaluationLog, iteration: int) -> bool:
    """Whether the baseline, or a whole iteration, brought no result."""
    results = evaluations.of_iteration(iteration)
    if evaluations.unfinished(iteration) or (iteration > 0 and study.optimizer.keep_going):
        return False
    if iteration > 0 and len(results) == 1:
        results = evaluations.last(FAILURES_ON_ONE_SEAT)
    return all(result.status != "ok" for result in results)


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
        lines.append("If the candidates are to blame, add --set optimizer.keep_going=true.")
    return JobError("\n".join(lines))


def is_flat(study: Study, evaluations: EvaluationLog, results: Sequence[Evaluation]) -> bool:
    """Whether the search has reached a plateau. Raises if it has never seen anything else."""
    if study.optimizer.keep_going or len({result.objective for result in results}) > 1:
        return False
    window = max(len(results) + 1, EQUAL_LATER)
    recent = evaluations.last(window)
    points = {tuple(result.parameters.values()) for result in recent}
    if recent[0].role == "baseline" and len(points) >= EQUAL_FROM_THE_START and _agree(recent[1:]):
        causes = study.require_simulator().dead_parameter_causes()
        raise JobError(
            f"All {len(recent) - 1} candidates returned the same value, {recent[-1].objective!r}, "
            "so the parameters do not seem to reach the model.\n"
            + "".join(f"  Likely cause: {cause}\n" for cause in causes)
            + "`simtune check` tries them one by one. "
            "To search on regardless, add --set optimizer.keep_going=true."
        )
    return len(recent) == window and _agree(recent[1:])


def _agree(results: Sequence[Evaluation]) -> bool:
    return results[0].status == "ok" and len({result.objective for result in results}) == 1
