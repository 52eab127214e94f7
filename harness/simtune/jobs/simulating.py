"""What every job that simulates has in common: the baseline, stored attempts and exports."""

import contextlib
import logging
from collections.abc import Iterator, Sequence

from simtune.errors import SimtuneError
from simtune.jobs import alarms
from simtune.jobs.job import Job
from simtune.jobs.monitor import Monitor
from simtune.pool.pool import Pool
from simtune.store import contents, exports
from simtune.store.evaluations import Evaluation, EvaluationLog, Point

log = logging.getLogger(__name__)


def simulate_baseline(job: Job, pool: Pool, monitor: Monitor) -> Evaluation:
    """Simulate the default calibration alone, so that a broken model wastes no other seat."""
    evaluations = EvaluationLog(job.database)
    pool.time_limit.slowest = evaluations.slowest()
    if evaluations.latest_iteration() is None:
        evaluations.add_points(0, "baseline", [job.study.baseline])
    evaluations.reopen(evaluations.of_iteration(0))
    submit(evaluations.unfinished(0), pool)
    for attempts in monitor.drain(pool):
        evaluations.add_attempts(attempts)
    baseline = evaluations.baseline()
    if baseline is None:
        raise alarms.failure_error(evaluations.of_iteration(0), job.folder)
    return baseline


def submit(points: Sequence[Point], pool: Pool) -> None:
    for point in points:
        pool.submit(point.id, point.parameters)


def export(job: Job) -> None:
    """Refresh evaluations.csv, best.json and best.m."""
    evaluations = EvaluationLog(job.database, run=None)
    with tolerating_export_errors():
        table = contents.evaluation_table(job.study, evaluations.all())
        exports.replace_file(job.folder / "evaluations.csv", exports.csv_text(*table))
        best, baseline = evaluations.best(job.study.objective.sign), evaluations.baseline()
        if best and baseline:
            contents.write_best(job.folder, job.study, best, baseline)


@contextlib.contextmanager
def tolerating_export_errors() -> Iterator[None]:
    try:
        yield
    except (OSError, SimtuneError) as error:  # a spreadsheet may hold a file open
        log.warning("Could not refresh the exported files (%s). A resume writes them again.", error)
