"""One running MATLAB or Octave, as its owner sees it."""

import math
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from simtune_bridge.errors import CodeError, EngineLost, EngineTimeout, NotInstalled
from simtune_bridge.licence import refusal_in
from simtune_bridge.matlab import installation, wire
from simtune_bridge.processes.guardian import GuardedProcess
from simtune_bridge.processes.system import NamedPipe

M_FOLDER = Path(__file__).with_name("m")
POLL_SECONDS = 0.1  # how soon a death is noticed; a reply is noticed at once
QUIT_SECONDS = 5.0


@dataclass(frozen=True)
class Program:
    """How to start an engine, which finds its two pipes through `SIMTUNE_PIPES`."""

    name: str
    argv: tuple[str, ...]
    cancels: bool  # whether it watches deadlines itself, and so deserves time to report one


def octave(executable: str, options: Sequence[str] = ()) -> Program:
    """Describe how to start Octave. Raises `NotInstalled` if it is not found."""
    argv = [installation.find_octave(executable), "--quiet", "--no-history", "--no-window-system"]
    argv += [*options, "--eval", "addpath(getenv('SIMTUNE_M')); simtune_serve();"]
    return Program("Octave", tuple(argv), cancels=False)


def matlab(options: Sequence[str]) -> Program:
    """Describe how to start MATLAB, by way of `host.py`."""
    argv = (sys.executable, "-P", "-u", "-m", "simtune_bridge.matlab.host", shlex.join(options))
    return Program("MATLAB", argv, cancels=True)


class Engine:
    """A MATLAB or Octave that runs in a private folder under `scratch`, and prints to `log`.

    Engines of one `seat` follow each other: the next starts once the last is dead and its folder
    has been removed.
    """

    def __init__(
        self, program: Program, *, scratch: Path, seat: int, log: Path, timeout: float
    ) -> None:
        self._program = program
        self._log = log
        self._interpreter: psutil.Process | None = None
        self._failed = False
        self.folder = Path(tempfile.mkdtemp(prefix=f"seat{seat}-", dir=scratch.absolute()))
        for name in ("work", "cache", "tmp"):
            (self.folder / name).mkdir()
        self._requests = NamedPipe(self.folder / "requests")
        self._replies = NamedPipe(self.folder / "replies")
        with log.open("ab") as output:
            self._log_start = output.tell()
            self._process = GuardedProcess(
                program.argv,
                cwd=self.folder / "work",
                env=self._environment(),
                stdout=output,
                stderr=subprocess.STDOUT,
                lock=scratch / f"seat{seat}.lock",
                remove=self.folder,
            )
        try:
            self._greet(timeout)
        except BaseException:
            self.kill()
            raise

    def call(self, action: str, timeout: float | None, **arguments: object) -> dict[str, Any]:
        """Run one action of `simtune_entry.m`, and return its reply.

        The engine stays usable only after a `CodeError` or `NoLicence` that the action reports.
        """
        reply = self._exchange({"action": action, **arguments}, timeout)
        if "error" not in reply:
            return reply
        # Simulink's messages link to the blocks they name.
        message = re.sub(r"</?a\b[^>]*>|</?strong>", "", reply["error"]).strip()
        identifier = reply["identifier"] or ""
        raise refusal_in(message, identifier) or CodeError(message, identifier)

    @property
    def pid(self) -> int:
        """The process id of MATLAB or Octave itself."""
        return (self._interpreter or self._process).pid

    def memory(self) -> float:
        """Return the resident bytes, or infinity for a dead engine, which needs replacing too."""
        try:
            return float(psutil.Process(self.pid).memory_info().rss) or math.inf
        except psutil.NoSuchProcess:
            return math.inf

    def close(self) -> None:
        """Let the engine quit, and kill it if it will not. Safe to repeat."""
        try:
            if not self._failed:
                self._requests.write(wire.pack({}), 0)
                self._process.wait(QUIT_SECONDS)
        finally:
            self.kill()

    def kill(self) -> None:
        """End the engine at once, with all that it started. Safe to repeat."""
        self._failed = True
        self._process.kill()
        self._requests.close()
        self._replies.close()

    def _environment(self) -> dict[str, str]:
        temp = str(self.folder / "tmp")
        return {
            "OMP_NUM_THREADS": "1",
            **os.environ,
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), temp),
            "SIMTUNE_PIPES": str(self.folder),
            "SIMTUNE_M": str(M_FOLDER),
        }

    def _greet(self, timeout: float) -> None:
        """Wait for the engine's first answer, which gives its process id."""
        try:
            # After a failed launch the host may take as long again, to ask MATLAB for the reason.
            reply = self._exchange({"action": "greet"}, timeout, leeway=timeout + QUIT_SECONDS)
            if "error" in reply:
                raise EngineLost(reply["error"])
            self._interpreter = psutil.Process(int(reply["pid"]))
        except (EngineLost, EngineTimeout) as error:
            output = self._recent_output()
            message = f"{self._program.name} did not start: {error}\n{output}".strip()
            raise refusal_in(message) or EngineLost(message) from None

    def _exchange(
        self, request: Mapping[str, object], timeout: float | None, leeway: float = 2.0
    ) -> dict[str, Any]:
        """Send a request and return its reply. Any failure here kills the engine."""
        if self._failed:
            raise EngineLost(f"{self._program.name} is no longer running")
        limit = math.inf if timeout is None else timeout
        deadline = time.monotonic() + limit + (leeway if self._program.cancels else 0)
        message = wire.pack({"entry": "simtune_entry", "argument": request, "timeout": limit})
        try:
            reply = self._transfer(message, deadline)
            if reply is not None and "fault" not in reply:
                return reply
            if reply is not None:
                self._process.wait(QUIT_SECONDS)  # the host is cancelling and quitting
            raise self._fault(reply or {"fault": "timeout"}, limit)
        except BaseException:  # Ctrl-C too: a late reply must never answer the next request
            self.kill()
            raise

    def _transfer(self, message: bytes, deadline: float) -> dict[str, Any] | None:
        """Write a message and read the reply. Return None at the deadline."""
        received = b""
        size = wire.LENGTH.size
        while (left := deadline - time.monotonic()) > 0:
            if message:
                message = self._requests.write(message, min(left, POLL_SECONDS))
            else:
                received += self._replies.read(min(left, POLL_SECONDS))
            if (ending := self._ending()) is not None:
                received += self._replies.read(0)  # what it sent just before it ended
            body_size = len(received) - size
            if body_size > 0 and body_size == wire.LENGTH.unpack_from(received)[0]:
                return dict(wire.unpack(received[size:]))
            if ending is not None:
                raise EngineLost(f"{self._program.name} {ending}; its output is in {self._log}")
        return None

    def _ending(self) -> str | None:
        """Say how the engine ended, if it has. MATLAB's death may leave a call waiting for good."""
        alive = self._interpreter is None or _is_alive(self._interpreter)
        code = self._process.wait(0 if alive else 1)
        if code is None:
            return None if alive else "died"
        return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"

    def _fault(self, reply: Mapping[str, Any], limit: float) -> Exception:
        match reply["fault"]:
            case "timeout":
                return EngineTimeout(f"no answer within {limit:g} s")
            case "import":
                return NotInstalled(installation.engine_advice(reply["message"]))
        message = f"{self._program.name} failed: {reply['message']}"
        return refusal_in(message) or EngineLost(message)

    def _recent_output(self) -> str:
        with self._log.open("rb") as log:
            end = log.seek(0, os.SEEK_END)
            start = self._log_start if self._log_start <= end else 0  # a long log gets emptied
            log.seek(max(start, end - 4000))
            return log.read().decode(errors="replace")


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
