"""The scheduler: one worker a seat, a deadline on every task, and a new worker for a dead one."""

import itertools
import logging
import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from simtune.core.errors import JobError
from simtune.core.records import Attempt, Status
from simtune.pool.backend import Backend
from simtune.pool.controls import CONTROL_KEY, Controls
from simtune.pool.lease import RENEW_SECONDS, Lease
from simtune.pool.logs import trim_logs
from simtune.pool.receipts import read_receipt, reserve_receipt
from simtune.pool.retries import Retries, Task
from simtune.pool.seat import Seat
from simtune.pool.time_limit import TimeLimit
from simtune.pool.worker import Reply, Worker

log = logging.getLogger(__name__)


GATHER_SECONDS = 0.1
CLOSE_SECONDS = 30.0
START_ATTEMPTS = 3
EVICTIONS_AT_START = 60  # about an hour of them, which are the machine's fault and may pass
SHORTEST_START_LIMIT = 600.0  # seconds
TRIM_SECONDS = 1.0


def seat_log(logs: Path, seat: int) -> Path:
    return logs / f"seat-{seat}.log"


def _attempt(task: Task, status: Status, reply: Reply, seat: int) -> Attempt:
    value = reply.value if status == "ok" else None
    return Attempt(task.key, status, value, reply.message, reply.seconds or 0.0, seat)


class Pool:
    """Runs tasks on workers.

    `submit` tasks under unique keys, then `collect` until none is `pending`.
    """

    def __init__(
        self,
        backend: Backend,
        make_worker: Callable[[int], Worker],
        *,
        workers: int,
        time_limit: TimeLimit,
        retries: int,
        lease: Lease,
        logs: Path,
        receipts: Path,
    ) -> None:
        self.backend, self.make_worker = backend, make_worker
        self.time_limit = time_limit
        self.retries = Retries(retries)
        self.lease = lease
        self.start_limit = TimeLimit(None, shortest=SHORTEST_START_LIMIT, has_evidence=True)
        self.logs, self.receipts = logs, receipts
        self.seats = [Seat(number) for number in range(workers)]
        self.paused = False  # tasks under way finish, and no other begins
        self._queue: deque[Task] = deque()
        self._worker: Worker  # the latest to be launched
        self._controls = Controls(self._queue, lambda task: self._worker.control_for(task))
        self._overdue: list[tuple[Task, Attempt, float]] = []  # with the limit that cut each off
        self._finished: list[Attempt] = []
        self._collected: list[Attempt] = []
        self._worker_ids = itertools.count()
        self._trimmed_at = time.monotonic()
        self._has_warned_of_sharing = False

    @property
    def in_flight(self) -> list[Task]:
        """The tasks that workers are running now."""
        return [seat.task for seat in self.seats if seat.task]

    @property
    def pending(self) -> int:
        """The number of tasks that are queued, running or set aside, plus uncollected attempts."""
        set_aside = len(self._controls.suspects) + len(self._overdue)
        return len(self._queue) + len(self.in_flight) + len(self._finished) + set_aside

    def grow(self, workers: int) -> None:
        """Add vacant seats until there are `workers` in all."""
        self.seats += map(Seat, range(len(self.seats), workers))

    def submit(self, key: int, content: Any) -> None:
        """Queue a task, unless a receipt holds its result already."""
        task = Task(key, content)
        if not self._recover(task):
            self._queue.append(task)

    def submit_all(self, tasks: Mapping[int, Any]) -> None:
        for key, content in tasks.items():
            self.submit(key, content)

    def collect(self, timeout: float = 1.0) -> list[Attempt]:
        """Return the attempts that have ended, if any. Store them before calling again."""
        self.tidy()
        if not (self._queue or self.in_flight or self._finished):
            self._resume_set_aside()
        self.dispatch()
        if not self._finished:
            self._listen(timeout)
        gather_until = time.monotonic() + GATHER_SECONDS
        while self._may_gather() and (left := gather_until - time.monotonic()) > 0:
            self.dispatch()
            self._listen(left)
        self._collected, self._finished = self._finished, []
        if self._collected and not self.pending:
            self.time_limit.has_evidence = True
        return self._collected

    def dispatch(self) -> None:
        """Fill vacant seats and feed idle ones, without waiting."""
        if self.paused:
            return
        self._adjust_workers()
        for seat in self.seats:
            if seat.phase == "idle" and self._queue and self._may_begin(self._queue[0]):
                seat.task = task = self._queue.popleft()
                receipt = self._receipt(task.key)
                reserve_receipt(receipt, task.content)
                self.backend.run(seat.worker_id, task.content, receipt)
                seat.enter("busy")

    def close(self) -> None:
        """Let idle workers close in good order, and end the others."""
        self.paused = True
        try:
            for seat in self.seats:
                if seat.phase == "idle":
                    self._retire(seat)
                elif seat.phase != "closing":
                    self._vacate(seat)
            while any(seat.phase == "closing" for seat in self.seats):
                self._listen(1.0)
        finally:
            self.backend.shutdown()
            trim_logs(self.logs)

    def tidy(self) -> None:
        """Drop the receipts of the attempts that were last collected, and trim the logs."""
        for attempt in self._collected:
            if attempt.final:
                self._receipt(attempt.key).unlink(missing_ok=True)
        if time.monotonic() > self._trimmed_at + TRIM_SECONDS:
            trim_logs(self.logs)
            self._trimmed_at = time.monotonic()

    def _may_begin(self, task: Task) -> bool:
        others = self.in_flight
        return not (others and (task.runs_alone or others[0].runs_alone))

    def _resume_set_aside(self) -> None:
        """Turn to the tasks that were set aside, now that all others have ended.

        A derived limit has by now grown as far as those can take it, in whatever order they came.
        """
        if self._controls.suspects:
            self._controls.begin()
            return
        for overdue in list(self._overdue):
            task, _, limit = overdue
            if self.retries.after_timeout(task, growth=self.time_limit.seconds / limit):
                self._overdue.remove(overdue)
                self._queue.append(task)
        if not self._queue:
            self._finished += [attempt for _, attempt, _ in self._overdue]
            self._overdue.clear()

    def _adjust_workers(self) -> None:
        """Keep as many workers as the lease allows. One too many finishes its task first."""
        phases = [seat.phase for seat in self.seats]
        in_use = len(phases) - phases.count("vacant")
        allowed = self.lease.renew(len(phases), in_use)
        excess = in_use - phases.count("closing") - allowed
        idle = [seat for seat in self.seats if seat.phase == "idle"]
        for seat in idle[: max(excess, 0)]:
            self._retire(seat)
        for seat in self.seats:
            if seat.phase == "vacant" and seat.deadline <= time.monotonic():
                if in_use < allowed:
                    in_use += 1
                    self._launch(seat)
                else:
                    self._wait_for_other_jobs(seat)

    def _launch(self, seat: Seat) -> None:
        self._worker, seat.worker_id = self.make_worker(seat.number), next(self._worker_ids)
        self.backend.start(seat.worker_id, self._worker, seat_log(self.logs, seat.number))
        seat.enter("starting")

    def _wait_for_other_jobs(self, seat: Seat) -> None:
        seat.note, seat.deadline = self.lease.explain(), time.monotonic() + RENEW_SECONDS
        if not self._has_warned_of_sharing:
            log.warning("Running fewer workers for now: %s", seat.note)
        self._has_warned_of_sharing = True

    def _may_gather(self) -> bool:
        """Say whether to wait for more results, so that quick ones share one commit.

        Only a success can wait, since it has a receipt.
        """
        is_more_to_come = self.pending > len(self._finished)
        return is_more_to_come and {attempt.status for attempt in self._finished} == {"ok"}

    def _listen(self, timeout: float) -> None:
        """Wait for replies and handle them, and then time out the seats past their deadline."""
        waiting = [seat for seat in self.seats if not (self.paused and seat.phase == "vacant")]
        next_deadline = min(map(self._deadline, waiting), default=math.inf)
        wait = max(0.0, min(timeout, next_deadline - time.monotonic()))
        for worker_id, reply in self.backend.replies(wait):
            for seat in self.seats:
                if seat.worker_id == worker_id:  # a killed worker's late reply finds no seat
                    self._handle(seat, reply)
        for seat in self.seats:
            if seat.phase != "vacant" and self._deadline(seat) <= time.monotonic():
                no_start = f"not ready after {self.start_limit.seconds:.0f} s"
                message = self.time_limit.explain() if seat.task else no_start
                self._handle(seat, Reply("timeout", message=message))

    def _deadline(self, seat: Seat) -> float:
        """Return a seat's deadline as of now. A derived limit moves as other simulations finish."""
        limit = {"busy": self.time_limit, "starting": self.start_limit}.get(seat.phase)
        return seat.since + limit.seconds if limit else seat.deadline

    def _handle(self, seat: Seat, reply: Reply) -> None:
        if reply.status == "unplaced":
            self._wait_for_node(seat)
        elif seat.phase in ("idle", "closing"):
            self._vacate(seat)
        elif reply.status == "fatal":
            raise reply.value
        elif seat.task:
            task, seat.task = seat.task, None
            if reply.seconds is None:
                reply = replace(reply, seconds=time.monotonic() - seat.since)
            self._free(seat, reply)
            self._task_ended(seat.number, task, reply)
        else:
            self._start_ended(seat, reply)

    def _wait_for_node(self, seat: Seat) -> None:
        note = "is waiting for a node with a free seat or CPU"
        if all(other.note != note for other in self.seats):
            log.warning("Seat %d %s", seat.number, note)
        seat.note = note
        seat.enter("starting")  # the time limit is for a start that has begun

    def _start_ended(self, seat: Seat, reply: Reply) -> None:
        if reply.status == "ok":
            self.start_limit.observe(time.monotonic() - seat.since)
            seat.failed_starts, seat.note = 0, ""
            seat.enter("idle")
            return
        may_pass = reply.status == "evicted" and seat.setbacks < EVICTIONS_AT_START
        if not may_pass and reply.status != "refused":
            seat.failed_starts += 1
        # While any seat works the job can finish, so one that keeps failing only slows it.
        if all(other.failed_starts >= START_ATTEMPTS for other in self.seats):
            raise JobError(
                f"The simulator did not start in {START_ATTEMPTS} attempts: {reply.message}\n"
                f"See {seat_log(self.logs, seat.number)}"
            )
        self._back_off(seat, reply)

    def _free(self, seat: Seat, reply: Reply) -> None:
        """Make a seat ready for its next task, with a new worker unless this one is sound."""
        if reply.status in ("ok", "error"):
            seat.setbacks = 0
            seat.enter("idle")
            if reply.worn_out:
                self._retire(seat)
        elif reply.status == "refused":
            self._back_off(seat, reply)
        elif reply.status == "evicted":
            seat.setbacks += 1  # a machine that is short of memory needs a pause
            self._vacate(seat, seat.back_off_seconds())
        else:
            self._vacate(seat)

    def _task_ended(self, seat: int, task: Task, reply: Reply) -> None:
        """Turn a task's reply into an attempt, another try or a control experiment."""
        if task.key == CONTROL_KEY:
            self._receipt(task.key).unlink(missing_ok=True)
            for each in self._controls.conclude(task, reply):
                self._finished.append(_attempt(each.task, "error", each.reply, each.seat))
        elif reply.status == "ok" or reply.status == "error":
            self._finished.append(_attempt(task, reply.status, reply, seat))
            if reply.status == "ok":
                self.time_limit.observe(reply.seconds or 0.0)
            self._controls.after_result()
        elif reply.status in ("refused", "blocked"):
            self._controls.turned_away(task, reply, seat)
        elif self._recover(task):  # it had finished, and only the reply was lost
            return
        elif reply.status == "timeout":
            log.warning("Seat %d timed out: %s", seat, reply.message)
            self._timed_out(task, _attempt(task, "timeout", reply, seat))
        else:
            log.warning("Seat %d lost its worker: %s", seat, reply.message)
            again = self.retries.after_crash(task, evicted=reply.status == "evicted")
            self._end_attempt(task, _attempt(task, "crashed", reply, seat), again=again)

    def _timed_out(self, task: Task, attempt: Attempt) -> None:
        task.timeouts += 1
        if self.time_limit.timeout is None:  # the other tasks may yet raise the limit
            self._overdue.append((task, attempt, self.time_limit.seconds))
            self._finished.append(replace(attempt, final=False))
        else:
            self._end_attempt(task, attempt, again=self.retries.after_timeout(task))

    def _end_attempt(self, task: Task, attempt: Attempt, *, again: bool) -> None:
        self._finished.append(replace(attempt, final=not again))
        if again:
            self._queue.appendleft(task)

    def _recover(self, task: Task) -> bool:
        """Take a task's result from its receipt, and say whether there was one."""
        result = read_receipt(self._receipt(task.key), task.content)
        if result is None:
            return False
        value, seconds = result
        self._finished.append(Attempt(task.key, "ok", value, "", seconds, seat=None))
        return True

    def _receipt(self, key: int) -> Path:
        return self.receipts / f"{key}.json"

    def _retire(self, seat: Seat) -> None:
        """Ask a seat's worker to close in good order."""
        self.backend.close(seat.worker_id)
        seat.enter("closing", CLOSE_SECONDS)

    def _back_off(self, seat: Seat, reply: Reply) -> None:
        """Vacate a seat after a refusal or a failed start, for longer each time."""
        what = "is waiting for a licence" if reply.status == "refused" else "did not start"
        if seat.setbacks == 0:
            log.warning("Seat %d %s: %s", seat.number, what, reply.message)
        seat.note = f"{what}: {reply.message}"
        seat.setbacks += 1
        # A refusal in a simulation may be the task's own doing, and then waiting gains nothing.
        self._vacate(seat, seat.back_off_seconds(is_gentle=seat.phase == "busy"))

    def _vacate(self, seat: Seat, seconds: float = 0.0) -> None:
        """Kill a seat's worker, and leave the seat vacant for `seconds`."""
        self.backend.kill(seat.worker_id)
        seat.worker_id, seat.task = -1, None
        seat.enter("vacant", seconds)
