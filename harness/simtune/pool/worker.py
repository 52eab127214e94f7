"""The worker's side of the pool: every call ends in a `Reply`, whatever the worker does."""

import contextlib
import sys
import tempfile
import time
import traceback
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from simtune.core.errors import JobError, SimtuneError
from simtune.core.failures import LicenceRefused, SimulationFailed, SimulationTimeout, SimulatorLost
from simtune.pool.circumstances import full_text, shortage_in
from simtune.pool.receipts import write_receipt
from simtune_bridge.licence import refusal_in

MAX_MESSAGE = 2000  # characters


class Worker(ABC):
    """Does one task at a time on one seat. Fails by the exceptions of `simulators.base`."""

    def move_to(self, scratch: Path, log: Path) -> None:  # noqa: B027
        """Take a cluster node's scratch folder and log in place of the driver's."""

    def start(self) -> None:  # noqa: B027
        """Do the slow set-up."""

    @abstractmethod
    def run(self, task: Any) -> Any:
        """Do a task. Both it and the result are plain data that JSON can hold."""

    def control_for(self, task: Any) -> Any:
        """Return a task that needs the same licences and is known to work, or None."""
        return None

    def worn_out(self) -> bool:
        """Say, after each task, whether this worker should make way for a fresh one."""
        return False

    def close(self) -> None:  # noqa: B027
        """Release everything."""


@dataclass(frozen=True)
class Reply:
    """How one call to a worker ended."""

    # lost: the worker died. evicted: Ray took it away. refused: no licence. fatal: stop the job.
    # unplaced: no node has room for it yet, and the real reply is still to come.
    # blocked: the disk is full, or the like, which stops the job unless the task is the cause.
    status: Literal[
        "ok", "error", "timeout", "lost", "evicted", "refused", "blocked", "fatal", "unplaced"
    ]
    value: Any = None  # the result if ok, the exception if blocked or fatal
    message: str = ""
    seconds: float | None = None
    worn_out: bool = False
    output: bytes = b""  # what it printed, if it cannot write to the seat's log


class Responder:
    """Calls a worker. Replies hold plain data, as the driver may lack the worker's packages."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker

    def start(self) -> Reply:
        """Start the worker. An error is fatal, unless it reports a licence that may come free."""
        try:
            self.worker.start()
        except (Exception, SystemExit) as error:
            reply = _reply_to(error)
            if reply.status != "error":
                return reply
            refusal = refusal_in(full_text(error))
            if refusal and not refusal.permanent:
                return replace(reply, status="refused")
            return Reply("fatal", JobError(f"The simulator did not start: {reply.message}"))
        return Reply("ok")

    def run(self, task: Any, receipt: Path | None) -> Reply:
        """Run and time a task, and write its result to `receipt` before replying."""
        began = time.perf_counter()
        try:
            reply = Reply("ok", self.worker.run(task))
        except (Exception, SystemExit) as error:
            reply = _reply_to_failed_task(error, receipt)
        seconds = time.perf_counter() - began
        if reply.status == "ok" and receipt:
            write_receipt(receipt, task, reply.value, seconds)
        usable = reply.status in ("ok", "error")
        return replace(reply, seconds=seconds, worn_out=usable and self.worker.worn_out())

    def close(self) -> Reply:
        try:
            self.worker.close()
        except Exception as error:
            return _reply_to(error)
        return Reply("ok")


def _reply_to_failed_task(error: BaseException, receipt: Path | None) -> Reply:
    """Reply to an error, and mark one that may say nothing about the candidate."""
    reply, text = _reply_to(error), full_text(error)
    message = reply.message or _printable(str(error))
    refusal = None if reply.status == "timeout" else refusal_in(text)
    if refusal and not refusal.permanent and reply.status != "fatal":
        return Reply("refused", message=message)
    folders = [Path(tempfile.gettempdir())]
    if receipt:
        folders.append(receipt.parent)
    is_unlicensed = refusal and refusal.permanent
    cause = "The licence is not valid" if is_unlicensed else shortage_in(text, folders)
    if cause:
        advice = "Fix that and resume; what is stored is safe."
        return Reply("blocked", JobError(f"{cause}: {message}\n{advice}"), message)
    return reply


def _reply_to(error: BaseException) -> Reply:
    """Turn an exception into the reply that its class calls for."""
    message = _printable(str(error))
    match error:
        case SimtuneError():
            return Reply("fatal", error)
        case LicenceRefused():
            return Reply("refused", message=message)
        case SimulatorLost():
            return Reply("lost", message=message)
        case SimulationTimeout():
            return Reply("timeout", message=message)
        case SimulationFailed():
            return Reply("error", message=message)
    with contextlib.suppress(OSError):
        traceback.print_exception(error, file=sys.stderr)  # in an actor, that is the seat's log
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    return Reply("error", message=_printable(f"{type(error).__name__}: {message} ({place})"))


def _printable(text: str) -> str:
    return text[:MAX_MESSAGE].encode(errors="replace").decode().strip()
