"""Points that a time limit cut off get another try once `pool.timeout` allows them more."""

import math

from simtune.jobs.job import Job
from simtune.pool.time_limit import TimeLimit
from simtune.store.evaluations import EvaluationLog, Point

TIMEOUT = "timeout"  # in the store: pool.timeout as it was last, and the ids that it reopened


def reopen_cut_off(job: Job) -> list[Point]:
    """Reopen what a changed timeout may let finish, and return those that have no result yet."""
    evaluations, timeout = EvaluationLog(job.database, run=None), job.study.pool.timeout
    with job.database.transaction():
        stored = job.database.get(TIMEOUT) or {"reopened": []}
        ids = set(stored["reopened"])
        if "setting" not in stored or stored["setting"] != timeout:
            limit = TimeLimit(timeout, slowest=evaluations.slowest(), has_evidence=True).seconds
            # An attempt's seconds include the time to end it, so they may exceed a raised limit.
            is_raised = limit > (stored.get("setting") or math.inf)
            cut_off = evaluations.timed_out(within=math.inf if is_raised else limit)
            evaluations.reopen(cut_off)
            ids |= {each.id for each in cut_off}
        unsettled = evaluations.unsettled(0, evaluations.latest_iteration() or 0) if ids else []
        points = [point for point in unsettled if point.id in ids]
        job.database.put(TIMEOUT, {"setting": timeout, "reopened": [each.id for each in points]})
    return points
