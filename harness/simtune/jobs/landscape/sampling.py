"""Fills the store with a landscape's sample: a simulated Sobol' design, or a table's rows."""

import math
from collections.abc import Iterator, Sequence

from scipy.stats import qmc

from simtune.core.records import Result
from simtune.problem.space import Space
from simtune.runtime.event_loop import EventLoop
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
    """Return a scrambled Sobol' sequence. A larger `samples` goes on where a smaller one ended."""
    samples = study.landscape.samples
    space = Space(study)
    exponent = (samples - 1).bit_length()  # of the next power of two
    shares = qmc.Sobol(len(study.free), rng=study.seed).random_base2(exponent)[:samples]
    positions = (1 - shares) * space.lower + shares * space.upper
    return map(space.values, positions.tolist())


def simulate_samples(job: Job, loop: EventLoop) -> None:
    """Simulate the baseline and every point of the design that has no result yet.

    No point waits for another, so every seat stays busy.
    """
    recorder = EvaluationRecorder(job)
    evaluations = recorder.evaluations
    points = _distinct_points(job.study)
    total = len(points)
    _reopen_failed_round(job, evaluations)
    reopen_cut_off(job)
    done = sum(each.role == "sample" for each in evaluations)
    job.record_progress("sample", done, total)
    if done == total:
        return
    with job.open_pool() as pool:
        baseline = simulate_baseline(job, pool, loop)
        done = sum(each.role == "sample" for each in evaluations)
        _order_new_points(recorder, points)
        pool.submit_all(recorder.unfinished(1, evaluations.latest_iteration() or 1))
        pace = Pace(baseline.seconds / len(pool.seats))
        alarms = SampleAlarms(job.study, job.store)
        failures = len(evaluations.failures())
        for attempts in loop.drain(pool):
            with job.store.transaction():
                finished = recorder.record(attempts)
                done += len(finished)
                job.record_progress("sample", done, total)
            alarms.observe(attempts, finished)
            failures += sum(each.status != "ok" for each in finished)
            note = f"{failures} failed"
            loop.progress.show("sample", done, total, note, pace.seconds_left(done, total))
            # Simulations under way finish first: one of them may yet lift the alarm.
            pool.paused = alarms.should_stop or (pool.paused and loop.interrupts.requested)
            if alarms.should_stop and not pool.in_flight:
                raise alarms.error()


def store_table(job: Job, rows: Sequence[OldResult]) -> None:
    """Store a table's rows as the sample, unless the store holds them already."""
    evaluations = job.store.evaluations()
    space = Space(job.study)
    if evaluations.latest_iteration() is not None:
        return
    with job.store.transaction():
        for row in rows:
            if row.labels["role"] == "baseline":
                point = evaluations.add_point(0, "baseline", row.parameters)
            else:
                point = evaluations.add_point(1, "sample", row.parameters)
            objective = row.outputs["objective"]
            violation = 0.0 if space.allows(row.parameters) else 1.0
            if math.isfinite(objective):
                result = Result("ok", objective, {}, "", 0.0, None, violation)
            else:
                result = Result("error", None, {}, "the table has no value for it", 0.0, None)
            evaluations.add_result(point, result)


def _distinct_points(study: Study) -> list[dict[str, float]]:
    """Return the design without repeats, since its points may coincide on coarse steps."""
    return list({tuple(point.values()): point for point in sobol_points(study)}.values())


def _order_new_points(recorder: EvaluationRecorder, points: Sequence[dict[str, float]]) -> None:
    """Add the points that are not yet in the store.

    An iteration is only a label here: `seats` simulations at a time.
    """
    cases = recorder.study.cases()
    stored = recorder.evaluations.count_points("sample")
    orders = [(point, cases) for point in points[stored:]]
    recorder.order(1, "sample", orders, taken=stored * len(cases))


def _reopen_failed_round(job: Job, evaluations: EvaluationLog) -> None:
    """Mark the samples whose failures stopped the job as unfinished, so that they run again."""
    ids = set(job.store.get(FAILED_SAMPLES))
    with job.store.transaction():
        evaluations.reopen([failure for failure in evaluations.failures() if failure.id in ids])
        job.store.put(FAILED_SAMPLES, [])
