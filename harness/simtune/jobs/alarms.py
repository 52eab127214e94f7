"""Signs that going on would waste seats: everything fails, or nothing makes a difference."""

import re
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
# Generations without a result in which a guarded search narrows, to 1/243 of its first width.
NARROWING_GENERATIONS = 6
REMEMBERED_FAILURES = 1000
MISSING_FILE = re.compile(
    "No such file|not found|(unable to|not) (find|open)|No module", re.IGNORECASE
)


def has_failed(study: Study, evaluations: EvaluationLog, first: int, last: int) -> bool:
    """Whether the batch of these iterations brought no result at all."""
    if study.optimizer.keep_going or evaluations.unsettled(first, last):
        return False
    results = evaluations.between(first, last)
    is_little = 0 < len(results) < min(max(study.pool.seats, 2), FAILURES_ON_ONE_SEAT)
    if is_little and results[0].role == "search":
        results = evaluations.last(FAILURES_ON_ONE_SEAT)
    if len(results) < 2 or any(result.status == "ok" for result in results):
        return False
    return not _are_candidates_to_blame(study, evaluations, results)


def _are_candidates_to_blame(
    study: Study, evaluations: EvaluationLog, failures: Sequence[Evaluation]
) -> bool:
    """Whether a search may answer these failures by narrowing, since they look like no outage.

    That is so at its start, and for errors that it has met before and got past.
    """
    if any(each.role != "search" or each.status == "timeout" for each in failures):
        return False
    patience = _narrowing_patience(study, evaluations, failures[-1].iteration)
    worked = [each for each in evaluations.last(patience) if each.status == "ok"]
    if not worked:
        return False
    since = worked[-1].iteration
    earlier = (each for each in evaluations.failures(REMEMBERED_FAILURES) if each.iteration < since)
    return since == 0 or set(map(_kind, failures)) <= set(map(_kind, earlier))


def _kind(failure: Evaluation) -> tuple[str, str]:
    """A failure's status and message, less the numbers that differ between candidates."""
    return failure.status, re.sub(r"[-+]?\d[\d.e+-]*", "", failure.message)


def _narrowing_patience(study: Study, evaluations: EvaluationLog, iteration: int) -> int:
    """How many candidates in a row the search may spend on narrowing towards its best point."""
    if evaluations.run != 0:  # a transfer study's runs have settings of their own
        return 0
    config, candidates = study.config(), study.schedule().candidates
    if not config.guarded:
        return 0
    if _is_last_batch(study, iteration) and _has_only_its_start(study, evaluations):
        return 0  # or the run would end as if it had searched
    return NARROWING_GENERATIONS * config.population_for(candidates)


def _has_only_its_start(study: Study, evaluations: EvaluationLog) -> bool:
    leader = evaluations.leader(study.objective.sign)
    return leader is None or leader.iteration == 0


def _is_last_batch(study: Study, iteration: int) -> bool:
    schedule = study.schedule()
    return iteration + schedule.rounds + schedule.validation > study.optimizer.iterations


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
    if any(MISSING_FILE.search(failure.message) for failure in failures):
        lines.append(
            "Simulations run in a copy of the model's folder. Name a file that lies outside it, "
            "or that is left out, in simulator.depends_on."
        )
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
    is_level = len(recent) > window
    if evaluations.run == 0 and (is_level or _is_last_batch(study, results[-1].iteration)):
        _check_for_penalty(study, evaluations, results[-1])
    return is_level


def _check_for_penalty(study: Study, evaluations: EvaluationLog, latest: Evaluation) -> None:
    """Raise if all candidates had one result, worse than the start's, and narrowing is no help."""
    start, count = evaluations.leader(study.objective.sign), 0
    if start is None or start.iteration > 0 or _agree([start, latest]):
        return
    for each in (each for each in evaluations if each.role == "search" and each.iteration > 0):
        if not _agree([latest, each]):
            return
        count += 1
    if count < max(_narrowing_patience(study, evaluations, latest.iteration), EQUAL_LATER):
        return
    advice = "" if study.config().guarded else ', or the preset "auto", which narrows by itself'
    raise JobError(
        f"All {count} candidates returned {latest.objective!r} and were worse than the start, "
        f"which gave {start.objective!r}. That looks like a penalty, which hides the way.\n"
        f"Start a new run with narrower bounds or a smaller optimizer.sigma0{advice}.\n"
        "To search on regardless, add --set optimizer.keep_going=true."
    )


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
