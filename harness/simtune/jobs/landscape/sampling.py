"""Simulates a Sobol' design. No point waits for another, so every seat stays busy."""

import math
from collections.abc import Iterator, Sequence

from scipy.stats import qmc

from simtune.core.records import Result
from simtune.problem.space import Space
from simtune.runtime.driver import Driver
from simtune.runtime.job import Job
from simtune.runtime.pace import Pace
from simtune.search.alarms import FAILED_SAMPLES, SampleAlarms
from simtune.search.baseline import simulate_baseline
from simtune.search.cut_off import reopen_cut_off
from simtune.search.recording import EvaluationRecorder
from simtune.store.evaluations import EvaluationLog
from simtune.study.result_table import OldResult
from simtune.study.study import Study


def sobol_points(study: Study) -> Iterator[dict[str, float]]:
    """A scrambled Sobol' sequence. A larger `samples` goes on where a smaller one ended."""
    samples, space = study.landscape.samples, Space(study)
    shares = qmc.Sobol(len(study.free), rng=study.seed).random_base2((samples - 1).bit_length())
    positions = (1 - shares[:samples]) * space.lower + shares[:samples] * space.upper
    return map(space.values, positions.tolist())


def simulate_samples(job: Job, driver: Driver) -> None:
    recorder, points = EvaluationRecorder(job), _distinct_points(job.study)
    evaluations, total = recorder.evaluations, len(points)
    _reopen_failed_round(job, evaluations)
    reopen_cut_off(job)
    done = sum(each.role == "sample" for each in evaluations)
    job.record_progress("sample", done, total)
    if done == total:
        return
    with job.open_pool() as pool:
        baseline = simulate_baseline(job, pool, driver)
        done = sum(each.role == "sample" for each in evaluations)
        _order_new_points(recorder, points)
        pool.submit_all(recorder.unfinished(1, evaluations.latest_iteration() or 1))
        pace = Pace(baseline.seconds / len(pool.seats))
        alarms, failures = SampleAlarms(job.study, job.store), len(evaluations.failures())
        for attempts in driver.drain(pool):
            with job.store.transaction():
                settled = recorder.record(attempts)
                done += len(settled)
                job.record_progress("sample", done, total)
            alarms.observe(attempts, settled)
            failures += sum(each.status != "ok" for each in settled)
            note = f"{failures} failed"
            driver.progress.show("sample", done, total, note, pace.seconds_left(done, total))
            # Simulations under way finish first: one of them may yet lift the alarm.
            pool.paused = alarms.is_ringing or (pool.paused and driver.interrupts.requested)
            if alarms.is_ringing and not pool.in_flight:
                raise alarms.error()


def store_table(job: Job, rows: Sequence[OldResult]) -> None:
    evaluations, space = job.store.evaluations(), Space(job.study)
    if evaluations.latest_iteration() is not None:
        return
    with job.store.transaction():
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


def _order_new_points(recorder: EvaluationRecorder, points: Sequence[dict[str, float]]) -> None:
    """An iteration is only a label here: `seats` simulations at a time."""
    cases = recorder.study.cases()
    stored = recorder.evaluations.count_points("sample")
    orders = [(point, cases) for point in points[stored:]]
    recorder.order(1, "sample", orders, taken=stored * len(cases))


def _reopen_failed_round(job: Job, evaluations: EvaluationLog) -> None:
    ids = set(job.store.get(FAILED_SAMPLES))
    with job.store.transaction():
        evaluations.reopen([failure for failure in evaluations.failures() if failure.id in ids])
        job.store.put(FAILED_SAMPLES, [])
