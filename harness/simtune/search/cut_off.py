"""Points that a time limit cut off get another try once `pool.timeout` allows them more."""

import math
from dataclasses import dataclass

from simtune.core.records import Point
from simtune.pool.time_limit import TimeLimit
from simtune.runtime.job import Job
from simtune.store.entries import Entry


@dataclass(frozen=True)
class _LastTimeout:
    setting: float | None  # pool.timeout, as it was when the job last ran
    reopened: list[int]  # the ids of the points that it gave another try


LAST_TIMEOUT = Entry[_LastTimeout | None]("timeout", None)


def reopen_cut_off(job: Job) -> list[Point]:
    """Reopen what a changed timeout may let finish, and return those that have no result yet."""
    evaluations, timeout = job.store.evaluations(run=None), job.study.pool.timeout
    with job.store.transaction():
        stored = job.store.get(LAST_TIMEOUT)
        ids = set(stored.reopened if stored else [])
        if stored is None or stored.setting != timeout:
            limit = TimeLimit(timeout, slowest=evaluations.slowest(), has_evidence=True).seconds
            # An attempt's seconds include the time to end it, so they may exceed a raised limit.
            earlier = stored.setting if stored else None
            is_raised = limit > (earlier or math.inf)
            cut_off = evaluations.timed_out(within=math.inf if is_raised else limit)
            evaluations.reopen(cut_off)
            ids |= {each.id for each in cut_off}
        unfinished = evaluations.unfinished(0, evaluations.latest_iteration() or 0) if ids else []
        points = [point for point in unfinished if point.id in ids]
        job.store.put(LAST_TIMEOUT, _LastTimeout(timeout, [each.id for each in points]))
    return points
