"""Simulates a Sobol' design. No point waits for another, so every seat stays busy."""

import math
from collections.abc import Iterator, Sequence

from scipy.stats import qmc

from simtune.errors import JobError
from simtune.jobs import alarms
from simtune.jobs.cut_off import reopen_cut_off
from simtune.jobs.job import Job
from simtune.jobs.monitor import Monitor
from simtune.jobs.pace import Pace
from simtune.jobs.simulating import Ledger, simulate_baseline, submit
from simtune.pool.pool import Attempt
from simtune.problems.space import Space
from simtune.store.evaluations import Evaluation, EvaluationLog, Result
from simtune.store.simulations import SimulationLog, result_of
from simtune.study.study import Study
from simtune.tables.results import OldResult

# A design visits every bad corner, so a few failures or equal values in a row prove nothing.
SHORTEST_ROUND = 20
FAILED_ROUND = "failed_round"  # in the store: the ids of the failures that stopped the job


def sobol_points(study: Study) -> Iterator[dict[str, float]]:
    """A scrambled Sobol' sequence. A larger `samples` goes on where a smaller one ended."""
    samples, space = study.landscape.samples, Space(study)
    shares = qmc.Sobol(len(study.free), rng=study.seed).random_base2((samples - 1).bit_length())
    positions = (1 - shares[:samples]) * space.lower + shares[:samples] * space.upper
    return map(space.values, positions.tolist())


def simulate_samples(job: Job, monitor: Monitor) -> None:
    ledger, points = Ledger(job), _distinct_points(job.study)
    evaluations, total = ledger.evaluations, len(points)
    _reopen_failed_round(job, evaluations)
    reopen_cut_off(job)
    done = sum(each.role == "sample" for each in evaluations)
    job.record_progress("sample", done, total)
    if done == total:
        return
    with job.open_pool() as pool:
        baseline = simulate_baseline(job, pool, monitor)
        done = sum(each.role == "sample" for each in evaluations)
        _order_new_points(ledger, points)
        submit(ledger.unfinished(1, evaluations.latest_iteration() or 1), pool)
        pace = Pace(baseline.seconds / len(pool.seats))
        watch = _Watch(job, evaluations, baseline)
        for attempts in monitor.drain(pool):
            with job.database.transaction():
                settled = ledger.record(attempts)
                done += len(settled)
                job.record_progress("sample", done, total)
            watch.observe(attempts, settled)
            note = f"{watch.failures} failed"
            monitor.show("sample", done, total, note, pace.seconds_left(done, total))
            # Simulations under way finish first: one of them may yet lift the alarm.
            pool.paused = watch.is_alarmed or (pool.paused and monitor.interrupts.requested)
            if watch.is_alarmed and not pool.in_flight:
                raise watch.error()


def store_table(job: Job, rows: Sequence[OldResult]) -> None:
    evaluations, space = EvaluationLog(job.database), Space(job.study)
    if evaluations.latest_iteration() is not None:
        return
    with job.database.transaction():
        for row in rows:
            point = (
                evaluations.add_point(0, "baseline", row.parameters)
                if row.labels["role"] == "baseline"
                else evaluations.add_point(1, "sample", row.parameters)
            )
            objective, violation = row.outputs["objective"], float(not space.allows(row.parameters))
            evaluations.add_result(
                point,
                Result("ok", objective, {}, "", 0.0, None, violation)
                if math.isfinite(objective)
                else Result("error", None, {}, "the table has no value for it", 0.0, None),
            )


def _distinct_points(study: Study) -> list[dict[str, float]]:
    """On coarse steps, points of the design may coincide."""
    return list({tuple(point.values()): point for point in sobol_points(study)}.values())


def _order_new_points(ledger: Ledger, points: Sequence[dict[str, float]]) -> None:
    """An iteration is only a label here: `seats` simulations at a time."""
    cases = ledger.study.cases()
    ((stored,),) = ledger.database.execute("SELECT count(*) FROM points WHERE role = 'sample'")
    orders = [(point, cases) for point in points[stored:]]
    ledger.order(1, "sample", orders, taken=stored * len(cases))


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
        self.failed_in_a_row: dict[int, Evaluation] = {}
        self.simulations = SimulationLog(job.database)
        self.timed_out = self.simulations.points_that_timed_out()
        self.values = [each.objective for each in evaluations.all() if each.status == "ok"]
        self.is_flat = set(self.values) == {baseline.objective}

    def observe(self, attempts: Sequence[Attempt], settled: Sequence[Evaluation]) -> None:
        """Count a timeout at its first try, since the second tries may all come at the end."""
        for attempt in (each for each in attempts if each.status == "timeout"):
            point = self.evaluations.point(self.simulations.point_of(attempt.key))
            if point.id not in self.timed_out:
                self.timed_out.add(point.id)
                failure = Evaluation(**vars(point), **vars(result_of(attempt)))
                self.failed_in_a_row[point.id] = failure
        for evaluation in settled:
            if evaluation.status == "ok":
                self.failed_in_a_row.clear()
                self.values.append(evaluation.objective)
                self.is_flat &= self.values[-1] == self.values[0]
            else:
                self.failures += 1
                if evaluation.id not in self.timed_out:
                    self.failed_in_a_row[evaluation.id] = evaluation

    @property
    def is_alarmed(self) -> bool:
        is_dead = self.is_flat and len(self.values) > self.round
        has_failed = len(self.failed_in_a_row) >= self.round
        return (is_dead or has_failed) and not self.job.study.optimizer.keep_going

    def error(self) -> JobError:
        if len(self.failed_in_a_row) < self.round:
            return alarms.flat_error(self.job.study, len(self.values) - 1, self.values[0])
        self.job.database.put(FAILED_ROUND, sorted(self.failed_in_a_row))
        failures = [self.failed_in_a_row[id] for id in sorted(self.failed_in_a_row, reverse=True)]
        return alarms.failure_error(failures, self.job.folder)
