"""The scheduler: one worker a seat, a deadline on every task, and a new worker for a dead one."""

import itertools
import logging
import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from simtune.errors import JobError
from simtune.pool.backend import Backend
from simtune.pool.receipts import read_receipt
from simtune.pool.time_limit import TimeLimit
from simtune.pool.worker import Reply, Worker

log = logging.getLogger(__name__)

Status = Literal["ok", "error", "timeout", "crashed"]
Phase = Literal["vacant", "starting", "idle", "busy", "closing"]

GATHER_SECONDS = 0.1
CLOSE_SECONDS = 30.0
LONGEST_BACK_OFF = 60.0  # seconds
START_ATTEMPTS = 3
FREE_EVICTIONS = 5  # beyond these, the task itself is probably what exhausts the machine


@dataclass(frozen=True)
class Attempt:
    """One try at a task. A crashed one that will be tried again is not `final`."""

    key: int
    status: Status
    value: Any
    message: str
    seconds: float
    seat: int | None  # None for a result recovered from its receipt
    final: bool = True


@dataclass
class Task:
    key: int
    content: Any
    crashes: int = 0
    evictions: int = 0


@dataclass
class Seat:
    number: int
    phase: Phase = "vacant"
    since: float = field(default_factory=time.monotonic)
    deadline: float = 0.0  # when to give up on a closing worker, or to fill a vacant seat
    worker_id: int = -1
    task: Task | None = None
    setbacks: int = 0  # failed starts and refused licences in a row
    failed_starts: int = 0
    note: str = ""  # why it is vacant

    def enter(self, phase: Phase, seconds: float = math.inf) -> None:
        self.phase, self.since = phase, time.monotonic()
        self.deadline = self.since + seconds


def seat_log(logs: Path, seat: int) -> Path:
    return logs / f"seat-{seat}.log"


class Pool:
    """`submit` tasks under unique keys, then `collect` until none is `pending`."""

    def __init__(
        self,
        backend: Backend,
        make_worker: Callable[[int], Worker],
        *,
        workers: int,
        time_limit: TimeLimit,
        retries: int,
        logs: Path,
        receipts: Path,
    ) -> None:
        self.backend, self.make_worker = backend, make_worker
        self.time_limit, self.retries = time_limit, retries
        self.logs, self.receipts = logs, receipts
        self.seats = [Seat(number) for number in range(workers)]
        self.paused = False  # tasks under way finish, and no other begins
        self._queue: deque[Task] = deque()
        self._finished: list[Attempt] = []
        self._handed_over: list[Attempt] = []
        self._worker_ids = itertools.count()

    @property
    def in_flight(self) -> list[Task]:
        return [seat.task for seat in self.seats if seat.task]

    @property
    def pending(self) -> int:
        return len(self._queue) + len(self.in_flight) + len(self._finished)

    def grow(self, workers: int) -> None:
        self.seats += map(Seat, range(len(self.seats), workers))

    def submit(self, key: int, content: Any) -> None:
        task = Task(key, content)
        if not self._recover(task):
            self._queue.append(task)

    def collect(self, timeout: float = 1.0) -> list[Attempt]:
        """The attempts that have ended, if any. Store them before calling again."""
        for attempt in self._handed_over:
            self._receipt(attempt.key).unlink(missing_ok=True)
        gather_until = time.monotonic() + GATHER_SECONDS
        self.dispatch()
        if not self._finished:
            self._listen(timeout)
        while self._may_gather() and (left := gather_until - time.monotonic()) > 0:
            self.dispatch()
            self._listen(left)
        self._handed_over, self._finished = self._finished, []
        return self._handed_over

    def dispatch(self) -> None:
        """Fill vacant seats and feed idle ones, without waiting."""
        for seat in [] if self.paused else self.seats:
            if seat.phase == "vacant" and seat.deadline <= time.monotonic():
                worker, seat.worker_id = self.make_worker(seat.number), next(self._worker_ids)
                self.backend.start(seat.worker_id, worker, seat_log(self.logs, seat.number))
                seat.enter("starting")
            elif seat.phase == "idle" and self._queue:
                seat.task = task = self._queue.popleft()
                self.backend.run(seat.worker_id, task.content, self._receipt(task.key))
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

    def _may_gather(self) -> bool:
        """Quick results share one commit. Only a success can wait: it has a receipt."""
        is_more_to_come = self.pending > len(self._finished)
        return is_more_to_come and {attempt.status for attempt in self._finished} == {"ok"}

    def _listen(self, timeout: float) -> None:
        waiting = [seat for seat in self.seats if not (self.paused and seat.phase == "vacant")]
        next_deadline = min(map(self._deadline, waiting), default=math.inf)
        wait = max(0.0, min(timeout, next_deadline - time.monotonic()))
        for worker_id, reply in self.backend.replies(wait):
            for seat in self.seats:
                if seat.worker_id == worker_id:  # a dismissed worker's late reply finds no seat
                    self._handle(seat, reply)
        for seat in self.seats:
            if seat.phase in ("busy", "closing") and self._deadline(seat) <= time.monotonic():
                self._handle(seat, Reply("timeout", message=self.time_limit.explain()))

    def _deadline(self, seat: Seat) -> float:
        """A derived time limit moves as other simulations finish, so it is looked up anew."""
        return seat.since + self.time_limit.seconds if seat.phase == "busy" else seat.deadline

    def _handle(self, seat: Seat, reply: Reply) -> None:
        if seat.phase in ("idle", "closing"):
            self._vacate(seat)
        elif reply.status == "fatal":
            raise reply.value
        elif seat.task:
            task, seat.task = seat.task, None
            self._ran(seat, task, reply)
        else:
            self._started(seat, reply)

    def _started(self, seat: Seat, reply: Reply) -> None:
        if reply.status == "ok":
            seat.failed_starts, seat.note = 0, ""
            seat.enter("idle")
            return
        seat.failed_starts += reply.status != "refused"
        # While any seat works the job can finish, so one that keeps failing only slows it.
        if all(other.failed_starts >= START_ATTEMPTS for other in self.seats):
            raise JobError(
                f"The simulator did not start in {START_ATTEMPTS} attempts: {reply.message}\n"
                f"See {seat_log(self.logs, seat.number)}"
            )
        self._back_off(seat, reply)

    def _ran(self, seat: Seat, task: Task, reply: Reply) -> None:
        seconds = time.monotonic() - seat.since if reply.seconds is None else reply.seconds

        def finish(status: Status, *, final: bool = True) -> None:
            attempt = Attempt(
                task.key, status, reply.value, reply.message, seconds, seat.number, final
            )
            self._finished.append(attempt)

        if reply.status == "ok" or reply.status == "error":
            finish(reply.status)
            if reply.status == "ok":
                self.time_limit.observe(seconds)
            seat.setbacks = 0
            seat.enter("idle")
            if reply.worn_out:
                self._retire(seat)
        elif reply.status == "refused":
            self._queue.appendleft(task)
            self._back_off(seat, reply)
        else:
            self._vacate(seat)
            if self._recover(task):  # it had finished, and only the reply was lost
                return
            if reply.status == "timeout":
                log.warning("Seat %d timed out: %s", seat.number, reply.message)
                finish("timeout")
                return
            log.warning("Seat %d lost its worker: %s", seat.number, reply.message)
            finish("crashed", final=not self._retry(task, evicted=reply.status == "evicted"))

    def _retry(self, task: Task, *, evicted: bool) -> bool:
        if evicted and task.evictions < FREE_EVICTIONS:
            task.evictions += 1
        else:
            task.crashes += 1
        if task.crashes > self.retries:
            return False
        self._queue.appendleft(task)
        return True

    def _recover(self, task: Task) -> bool:
        noted = read_receipt(self._receipt(task.key), task.content)
        if noted:
            self._finished.append(Attempt(task.key, "ok", noted[0], "", noted[1], seat=None))
        return noted is not None

    def _receipt(self, key: int) -> Path:
        return self.receipts / f"{key}.json"

    def _retire(self, seat: Seat) -> None:
        self.backend.close(seat.worker_id)
        seat.enter("closing", CLOSE_SECONDS)

    def _back_off(self, seat: Seat, reply: Reply) -> None:
        what = "is waiting for a licence" if reply.status == "refused" else "did not start"
        if seat.setbacks == 0:
            log.warning("Seat %d %s: %s", seat.number, what, reply.message)
        seat.note = f"{what}: {reply.message}"
        seat.setbacks += 1
        self._vacate(seat, min(0.25 * 2 ** min(seat.setbacks, 10), LONGEST_BACK_OFF))

    def _vacate(self, seat: Seat, seconds: float = 0.0) -> None:
        self.backend.kill(seat.worker_id)
        seat.worker_id, seat.task = -1, None
        seat.enter("vacant", seconds)
