"""The worker's side of the pool: every call ends in a `Reply`, whatever the worker does."""

import sys
import time
import traceback
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from simtune.errors import JobError, SimtuneError
from simtune.pool.receipts import write_receipt
from simtune.simulators.base import (
    LicenceRefused,
    SimulationFailed,
    SimulationTimeout,
    SimulatorLost,
)

MAX_MESSAGE = 2000  # characters


class Worker(ABC):
    """Does one task at a time on one seat. Fails by the exceptions of `simulators.base`."""

    def start(self) -> None:  # noqa: B027
        """Do the slow set-up."""

    @abstractmethod
    def run(self, task: Any) -> Any:
        """Do a task. Both it and the result are plain data that JSON can hold."""

    def worn_out(self) -> bool:
        return False

    def close(self) -> None:  # noqa: B027
        """Release everything."""


@dataclass(frozen=True)
class Reply:
    # lost: the worker died. evicted: Ray took it away. refused: no licence. fatal: stop the job.
    status: Literal["ok", "error", "timeout", "lost", "evicted", "refused", "fatal"]
    value: Any = None  # the result if ok, the exception if fatal
    message: str = ""
    seconds: float | None = None
    worn_out: bool = False


class Responder:
    """Calls a worker. Replies hold plain data, as the driver may lack the worker's packages."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker

    def start(self) -> Reply:
        try:
            self.worker.start()
        except (Exception, SystemExit) as error:
            reply = _reply_to(error)
            if reply.status != "error":
                return reply
            return Reply("fatal", JobError(f"The simulator did not start: {reply.message}"))
        return Reply("ok")

    def run(self, task: Any, receipt: Path | None) -> Reply:
        began = time.perf_counter()
        try:
            reply = Reply("ok", self.worker.run(task))
        except (Exception, SystemExit) as error:
            reply = _reply_to(error)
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


def _reply_to(error: BaseException) -> Reply:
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
    traceback.print_exception(error, file=sys.stderr)  # in an actor, that is the seat's log
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{Path(frame.filename).name}, line {frame.lineno}"
    return Reply("error", message=_printable(f"{type(error).__name__}: {message} ({place})"))


def _printable(text: str) -> str:
    return text[:MAX_MESSAGE].encode(errors="replace").decode().strip()
