"""`simtune status`: how a job stands, read from its folder by any process."""

import contextlib
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from simtune.core.errors import StudyError
from simtune.core.wording import duration, stand_in_warning
from simtune.pool.pool import seat_log
from simtune.runtime.activity import Activity, read_activity
from simtune.runtime.locking import is_running
from simtune.search.recommendation import recommend
from simtune.store.entries import JOB, MESSAGE, PROGRESS, SEARCH, STAGE, STATE, Progress
from simtune.store.store import read_store

RECENT_FAILURES = 5


@dataclass(frozen=True)
class JobStatus:
    """A snapshot of a job. `simtune status --json` prints these fields."""

    job: str
    state: str  # running, finished, failed, interrupted, or dead: killed without notice
    message: str  # why it failed
    unit: str  # of progress, such as "iteration"
    done: int
    total: int
    evaluations: int
    simulations: int  # more than evaluations where each takes several scenarios or seeds
    failures: int
    best: float | None
    baseline: float | None
    note: str  # what to know about the best
    stop_reason: str | None
    seconds_left: float | None
    busy_seats: int
    seats: list[dict[str, Any]]
    recent_failures: list[dict[str, Any]]
    stand_in: str | None  # the mock or the surrogate that gave the results, if one did

    def summary(self) -> str:
        """Return the text that `simtune status` prints."""
        left = "" if self.seconds_left is None else f", about {duration(self.seconds_left)} left"
        lines = [
            f"{self.job}: {self.state}, {self.unit} {self.done} of {self.total}{left}",
            *self.message.splitlines(),
        ]
        if self.evaluations:
            lines.append(f"evaluations: {self.evaluations}, of which {self.failures} failed")
        if self.simulations != self.evaluations:
            lines.append(f"simulations: {self.simulations}")
        if self.best is not None:
            against = "" if self.baseline is None else f" (baseline {self.baseline:.6g})"
            lines.append(f"best: {self.best:.6g}{against}")
        lines += [*self.note.splitlines(), *stand_in_warning(self.stand_in).splitlines()]
        if self.seats:
            lines += [
                f"busy seats: {self.busy_seats} of {len(self.seats)}",
                *map(_seat_line, self.seats),
            ]
        if self.recent_failures:
            lines += ["recent failures:", *map(_failure_line, self.recent_failures)]
        if self.state not in ("running", "finished"):
            lines.append("`simtune resume` on this folder goes on from here.")
        return "\n".join(lines)


def status(folder: str | Path) -> JobStatus:
    """Return a job's progress, best value, failures, busy seats and time left."""
    folder = Path(folder)
    running = is_running(folder)  # first: a job records its end before it unlocks
    activity = read_activity(folder) if running else Activity()
    with read_store(folder) as store:
        if running and (stage := store.get(STAGE)) and is_running(folder / stage):
            with contextlib.suppress(StudyError):  # its store may not exist just yet
                return replace(
                    status(folder / stage), job=f"{store.get(JOB)} ({stage})", state="running"
                )
        state: str = store.get(STATE)
        if running:
            state = "running"
        elif state == "running":
            state = "dead"
        study = store.study()
        evaluations = store.evaluations(run=None)
        counts = evaluations.count_by_status()
        progress = store.get(PROGRESS) or Progress("step", 0, 1)
        ends_at = activity.ends_at
        recommendation = recommend(store, study)
        return JobStatus(
            job=store.get(JOB),
            state=state,
            message=store.get(MESSAGE),
            unit=progress.unit,
            done=progress.done,
            total=progress.total,
            evaluations=sum(counts.values()),
            simulations=store.simulations.count(),
            failures=sum(counts.values()) - counts.get("ok", 0),
            best=recommendation.best.objective if recommendation.best else None,
            baseline=recommendation.baseline.objective if recommendation.baseline else None,
            note=recommendation.note,
            stand_in=study.stand_in if counts else None,
            stop_reason=store.get(SEARCH.of_run(0)).ending,
            seconds_left=None if ends_at is None else max(0.0, ends_at - time.time()),
            busy_seats=sum(seat["state"] == "busy" for seat in activity.seats),
            seats=activity.seats,
            recent_failures=[
                {
                    "id": failure.id,
                    "status": failure.status,
                    "message": failure.message,
                    "log": str(seat_log(folder / "logs", failure.seat or 0)),
                }
                for failure in evaluations.failures(RECENT_FAILURES)
            ],
        )


def _seat_line(seat: dict[str, Any]) -> str:
    doing = f"simulating id {seat['id']}" if seat["state"] == "busy" else seat["state"]
    note = f" ({seat['note']})" if seat["note"] else ""
    return f"  seat {seat['seat']}: {doing} for {duration(time.time() - seat['since'])}{note}"


def _failure_line(failure: dict[str, Any]) -> str:
    log = f" (see {failure['log']})" if Path(failure["log"]).exists() else ""
    return f"  evaluation {failure['id']}, {failure['status']}: {failure['message']}{log}"
