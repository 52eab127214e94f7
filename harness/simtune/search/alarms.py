"""Signs that going on would waste seats: everything fails, or nothing makes a difference.

The two tests and their messages come first. A run applies them to each batch, and a landscape,
whose samples do not wait for each other, to the results as they arrive.
"""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from simtune.core.errors import JobError
from simtune.core.records import Attempt, Evaluation, result_of
from simtune.pool.pool import seat_log
from simtune.problem.budget import Budget
from simtune.store.entries import Entry
from simtune.store.evaluations import EvaluationLog
from simtune.store.store import Store
from simtune.study.study import Study

# With few seats one iteration is little evidence, so at least this many results must agree.
FAILURES_ON_ONE_SEAT = 5
EQUAL_FROM_THE_START = 3
EQUAL_LATER = 12
ALIKE_IN_A_SAMPLE = 20  # it visits every bad corner, so a few in a row prove nothing
REMEMBERED_FAILURES = 1000
MISSING_FILE = re.compile("No such file|not found|(unable to|not) (find|open)|No module", re.I)

FAILED_SAMPLES = Entry[list[int]]("failed_round", [])  # the ids of those that stopped a landscape


def have_all_failed(results: Sequence[Evaluation], fewest: int) -> bool:
    """Say whether there are enough results, and none of them is a success."""
    return len(results) >= fewest and all(each.status != "ok" for each in results)


def are_all_equal(results: Sequence[Evaluation]) -> bool:
    """Say whether these are successes that no search could tell apart."""
    scores = {(result.objective, result.violation) for result in results}
    return len(scores) == 1 and results[0].status == "ok"


def failure_error(failures: Sequence[Evaluation], folder: Path) -> JobError:
    """Build the error that lists the commonest causes of these failures, and what to do next."""
    first = failures[0]
    causes = Counter(f"{failure.status}: {failure.message}" for failure in failures)
    if first.iteration:
        lines = [f"Every simulation of iteration {first.iteration} failed:"]
    else:
        lines = ["The baseline (every parameter at its default) failed:"]
    for cause, count in causes.most_common(3):
        lines.append(f"  {count} x {cause}" if count > 1 else f"  {cause}")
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


def flat_error(study: Study, count: int, value: float | None) -> JobError:
    """Build the error for `count` candidates that all returned the same value."""
    causes = study.require_simulator().dead_parameter_causes()
    return JobError(
        f"All {count} candidates returned the same value, {value!r}, "
        "so the parameters do not seem to reach the model.\n"
        + "".join(f"  Likely cause: {cause}\n" for cause in causes)
        + "`simtune check` tries them one by one. "
        "To search on regardless, add --set optimizer.keep_going=true."
    )


class BatchAlarms:
    """Judges the latest batch of a run."""

    def __init__(self, budget: Budget, evaluations: EvaluationLog, tolerated_failures: int) -> None:
        """Watch one run. Its optimiser may need `tolerated_failures` to leave a bad region."""
        self.study, self.budget, self.evaluations = budget.study, budget, evaluations
        # The runs that a transfer study compares must all be stopped by the same rules.
        self.is_compared = evaluations.run != 0
        self.tolerated_failures = 0 if self.is_compared else tolerated_failures

    def has_batch_failed(self) -> bool:
        """Say whether the batch has ended without any result, as after an outage."""
        state, study, evaluations = self.budget.state, self.study, self.evaluations
        if not state.phase or study.optimizer.keep_going:
            return False
        if evaluations.unfinished(state.first, state.last):
            return False
        results = evaluations.between(state.first, state.last)
        is_too_few = 0 < len(results) < min(max(study.pool.seats, 2), FAILURES_ON_ONE_SEAT)
        if is_too_few and results[0].role == "search":
            results = evaluations.last(FAILURES_ON_ONE_SEAT)
        return have_all_failed(results, fewest=2) and not self._are_candidates_to_blame(results)

    def is_on_plateau(self, batch: Sequence[Evaluation]) -> bool:
        """Say whether the search is on a plateau. Raises if it has never seen anything else."""
        if self.study.optimizer.keep_going or not are_all_equal(batch):
            return False
        window = max(len(batch), EQUAL_LATER)
        recent = [each for each in self.evaluations.last(window + 1) if each.role == "search"]
        if not are_all_equal(recent[-window:]):
            return False
        is_past_the_start = len(recent) > window
        points = {tuple(each.parameters.values()) for each in recent}
        is_enough = not is_past_the_start and len(points) >= EQUAL_FROM_THE_START
        if is_enough and are_all_equal([*self.evaluations.between(0, 0), *recent]):
            raise flat_error(self.study, len(recent), recent[-1].objective)
        if not self.is_compared and (is_past_the_start or self.budget.is_spent):
            self._check_for_penalty(batch[-1])
        return is_past_the_start

    def _are_candidates_to_blame(self, failures: Sequence[Evaluation]) -> bool:
        """Say whether the optimiser may answer these failures, since they look like no outage.

        That is so at its start, and for errors that it has met before and got past.
        """
        if any(each.role != "search" or each.status == "timeout" for each in failures):
            return False
        recent = self.evaluations.last(self._tolerated_now())
        worked = [each for each in recent if each.status == "ok"]
        if not worked:
            return False
        since = worked[-1].iteration
        remembered = self.evaluations.failures(REMEMBERED_FAILURES)
        earlier = [each for each in remembered if each.iteration < since]
        return since == 0 or set(map(_kind, failures)) <= set(map(_kind, earlier))

    def _check_for_penalty(self, latest: Evaluation) -> None:
        """Raise if all candidates had one result that is worse than the start's, for too long."""
        start = self.evaluations.best_or_nearest(self.study.objective.sign)
        if start is None or start.iteration > 0 or are_all_equal([start, latest]):
            return
        count = 0
        for each in self.evaluations:
            if each.role != "search" or each.iteration == 0:
                continue
            if not are_all_equal([latest, each]):
                return
            count += 1
        if count < max(self._tolerated_now(), EQUAL_LATER):
            return
        advice = (
            "" if self.tolerated_failures else ', or the preset "auto", which narrows by itself'
        )
        raise JobError(
            f"All {count} candidates returned {latest.objective!r} and were worse than the start, "
            f"which gave {start.objective!r}. That looks like a penalty, which hides the way.\n"
            f"Start a new run with narrower bounds or a smaller optimizer.sigma0{advice}.\n"
            "To search on regardless, add --set optimizer.keep_going=true."
        )

    def _tolerated_now(self) -> int:
        """Count the failures to tolerate: none if the run would then end as if it had searched."""
        best = self.evaluations.best_or_nearest(self.study.objective.sign)
        has_only_its_start = best is None or best.iteration == 0
        return 0 if self.budget.is_spent and has_only_its_start else self.tolerated_failures


class SampleAlarms:
    """Judges a landscape's samples as they arrive."""

    def __init__(self, study: Study, store: Store) -> None:
        self.study, self.store = study, store
        self.fewest = max(study.pool.seats, ALIKE_IN_A_SAMPLE)
        self.failed_in_a_row: dict[int, Evaluation] = {}
        self.timed_out = store.simulations.points_that_timed_out()
        successes = [each for each in store.evaluations() if each.status == "ok"]  # baseline first
        self.baseline, self.successes = successes[0], len(successes) - 1
        self.is_flat = are_all_equal(successes)

    def observe(self, attempts: Sequence[Attempt], finished: Sequence[Evaluation]) -> None:
        """Take new results. A timeout counts at its first try, as retries may all come last."""
        for attempt in (each for each in attempts if each.status == "timeout"):
            point = self.store.evaluations().point(self.store.simulations.point_of(attempt.key))
            if point.id not in self.timed_out:
                self.timed_out.add(point.id)
                failure = Evaluation(**vars(point), **vars(result_of(attempt)))
                self.failed_in_a_row[point.id] = failure
        for evaluation in finished:
            if evaluation.status == "ok":
                self.failed_in_a_row.clear()
                self.successes += 1
                self.is_flat &= are_all_equal([self.baseline, evaluation])
            elif evaluation.id not in self.timed_out:
                self.failed_in_a_row[evaluation.id] = evaluation

    @property
    def should_stop(self) -> bool:
        """Whether the sampling should stop, since all samples fail or all are equal."""
        has_no_effect = self.is_flat and self.successes >= self.fewest
        return (has_no_effect or self._has_failed) and not self.study.optimizer.keep_going

    def error(self) -> JobError:
        """Return the error to stop with, and store the failures that a resume is to repeat."""
        if not self._has_failed:
            return flat_error(self.study, self.successes, self.baseline.objective)
        ids = sorted(self.failed_in_a_row)
        self.store.put(FAILED_SAMPLES, ids)
        return failure_error([self.failed_in_a_row[id] for id in reversed(ids)], self.store.folder)

    @property
    def _has_failed(self) -> bool:
        return have_all_failed(list(self.failed_in_a_row.values()), self.fewest)


def _kind(failure: Evaluation) -> tuple[str, str]:
    """Return a failure's status and message, less the numbers that differ between candidates."""
    return failure.status, re.sub(r"[-+]?\d[\d.e+-]*", "", failure.message)
