"""Iteration 0 of a job that simulates: the baseline, and what must follow it at once."""

import logging

from simtune.core.records import Evaluation
from simtune.core.wording import counted
from simtune.pool.pool import Pool
from simtune.runtime.event_loop import EventLoop
from simtune.runtime.job import Job
from simtune.search import alarms
from simtune.search.cut_off import reopen_cut_off
from simtune.search.output_names import forget_mixed_forms, record_form
from simtune.search.recording import EvaluationRecorder
from simtune.search.reuse import drop_reusable_if_baseline_differs

log = logging.getLogger(__name__)


def simulate_baseline(
    job: Job, pool: Pool, loop: EventLoop, start: dict[str, float] | None = None
) -> Evaluation:
    """Simulate the default calibration first, so that a broken model wastes no other seat.

    `start` is a warm start's point, which follows. So do points that a lower timeout cut off.
    """
    recorder, study = EvaluationRecorder(job), job.study
    evaluations = recorder.evaluations
    with job.store.transaction():
        if evaluations.latest_iteration() is None:
            recorder.order(0, "baseline", [(study.baseline, study.cases())])
            if start and start != study.baseline:
                recorder.order(0, "search", [(start, study.cases())])
        if evaluations.baseline() is None:
            evaluations.reopen(evaluations.between(0, 0))
            forget_mixed_forms(job.store)
    baseline_points = [point for point in evaluations.unfinished(0, 0) if point.role == "baseline"]
    pool.submit_all(recorder.requests(baseline_points))
    for attempts in loop.drain(pool):
        with job.store.transaction():
            recorder.record([record_form(job.store, attempt) for attempt in attempts])
    pool.tidy()  # or a resume would find the receipt of a result that was turned down
    baseline = evaluations.baseline()
    if baseline is None:
        raise alarms.failure_error(evaluations.between(0, 0), job.folder)
    pool.time_limit.slowest = evaluations.slowest()
    pool.time_limit.has_evidence = True
    if cut_off := reopen_cut_off(job):
        log.warning("Trying %s again under the new timeout.", counted(len(cut_off), "candidate"))
    pool.submit_all(recorder.unfinished(0, 0) | recorder.requests(cut_off))
    for attempts in loop.drain(pool):
        recorder.record(attempts)
    recorder.finish(evaluations.unfinished(0, 0))
    if study.warm_start:
        drop_reusable_if_baseline_differs(job)
    return baseline
