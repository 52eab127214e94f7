"""Simulates a Sobol' design. No point waits for another, so every seat stays busy."""

import itertools
from collections.abc import Iterator, Sequence

from scipy.stats import qmc

from simtune.errors import JobError
from simtune.jobs import alarms
from simtune.jobs.job import Job
from simtune.jobs.monitor import Monitor
from simtune.jobs.pace import Pace
from simtune.jobs.simulating import simulate_baseline, submit
from simtune.pool.opening import open_simulator_pool
from simtune.pool.pool import Attempt
from simtune.store.evaluations import Evaluation, EvaluationLog, Point
from simtune.study.study import Study

# A design visits every bad corner, so a few failures or equal values in a row prove nothing.
SHORTEST_ROUND = 20
FAILED_ROUND = "failed_round"  # in the store: the ids of the failures that stopped the job


def sobol_points(study: Study) -> Iterator[dict[str, float]]:
    """A scrambled Sobol' sequence. A larger `samples` goes on where a smaller one ended."""
    samples = study.landscape.samples
    sequence = qmc.Sobol(len(study.parameters), rng=study.seed)
    for shares in sequence.random_base2((samples - 1).bit_length())[:samples].tolist():
        yield {
            name: p.from_axis(p.to_axis(p.lower) * (1 - share) + p.to_axis(p.upper) * share)
            for (name, p), share in zip(study.parameters.items(), shares, strict=True)
        }


def simulate_samples(job: Job, monitor: Monitor) -> None:
    evaluations, total = EvaluationLog(job.database), job.study.landscape.samples
    _reopen_failed_round(job, evaluations)
    done = sum(each.role == "sample" for each in evaluations.all())
    job.record_progress("sample", done, total)
    if done == total:
        return
    with open_simulator_pool(job.study, job.folder) as pool:
        baseline = simulate_baseline(job, pool, monitor)
        submit(_unfinished_points(job, evaluations), pool)
        pace = Pace(baseline.seconds / len(pool.seats))
        watch = _Watch(job, evaluations, baseline)
        for attempts in monitor.drain(pool):
            done += sum(attempt.final for attempt in attempts)
            with job.database.transaction():
                evaluations.add_attempts(attempts)
                job.record_progress("sample", done, total)
            watch.observe(attempts)
            note = f"{watch.failures} failed"
            monitor.show("sample", done, total, note, pace.seconds_left(done, total))
            # Simulations under way finish first: one of them may yet lift the alarm.
            pool.paused = watch.is_alarmed or (pool.paused and monitor.interrupts.requested)
            if watch.is_alarmed and not pool.in_flight:
                raise watch.error()


def _unfinished_points(job: Job, evaluations: EvaluationLog) -> list[Point]:
    """Store the points that are new. An iteration is only a label here: `seats` points a time."""
    ((stored,),) = job.database.execute("SELECT count(*) FROM points WHERE role = 'sample'")
    with job.database.transaction():
        for index, point in itertools.islice(enumerate(sobol_points(job.study)), stored, None):
            evaluations.add_points(1 + index // job.study.pool.seats, "sample", [point])
    iterations = range(1, 1 + (evaluations.latest_iteration() or 0))
    return [point for iteration in iterations for point in evaluations.unfinished(iteration)]


def _reopen_failed_round(job: Job, evaluations: EvaluationLog) -> None:
    ids = set(job.database.get(FAILED_ROUND) or [])
    with job.database.transaction():
        evaluations.reopen([failure for failure in evaluations.failures() if failure.id in ids])
        job.database.put(FAILED_ROUND, [])


class _Watch:
    """Looks for a whole round of failures in a row, or of nothing but the baseline's value."""

    def __init__(self, job: Job, evaluations: EvaluationLog, baseline: Evaluation) -> None:
        self.job, self.evaluations = job, evaluations
        self.round = max(job.study.pool.seats, SHORTEST_ROUND)
        self.failures = len(evaluations.failures())
        self.failed_in_a_row: set[int] = set()
        self.values = [each.objective for each in evaluations.all() if each.status == "ok"]
        self.is_flat = set(self.values) == {baseline.objective}

    def observe(self, attempts: Sequence[Attempt]) -> None:
        for attempt in attempts:
            if attempt.status == "ok":
                self.failed_in_a_row.clear()
                self.values.append(attempt.value["objective"])
                self.is_flat &= self.values[-1] == self.values[0]
            elif attempt.final:
                self.failures += 1
                self.failed_in_a_row.add(attempt.key)

    @property
    def is_alarmed(self) -> bool:
        is_dead = self.is_flat and len(self.values) > self.round
        has_failed = len(self.failed_in_a_row) >= self.round
        return (is_dead or has_failed) and not self.job.study.optimizer.keep_going

    def error(self) -> JobError:
        if len(self.failed_in_a_row) < self.round:
            return alarms.flat_error(self.job.study, len(self.values) - 1, self.values[0])
        self.job.database.put(FAILED_ROUND, sorted(self.failed_in_a_row))
        failures = [each for each in self.evaluations.failures() if each.id in self.failed_in_a_row]
        return alarms.failure_error(failures, self.job.folder)
