"""A process tree that cannot outlive its owner. All of the bridge's POSIX-only calls are here.

Ray leaves a worker's grandchildren behind, and kills its direct children before they can tidy up.
So a guardian (`watch.py`), detached into a session of its own, starts the program and then waits on
a socket that only the owner holds. However the owner ends, the socket closes and the tree dies.
"""

import contextlib
import marshal
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

Stream = int | IO[Any] | None

WATCH = Path(__file__).with_name("watch.py")


class GuardedProcess:
    """Start `argv`, with no shell. Raises `OSError` as `subprocess.Popen` does.

    When the program ends, whatever it left running is killed. The streams are open files, file
    descriptors, `subprocess.DEVNULL` or `subprocess.STDOUT`.

    `lock` is a file that the guardian locks before the program starts, waiting if need be. It is
    held until the tree is gone and `remove`, a folder, has been deleted. Descendants whose name
    starts with one of `spare` are left running: they are services that other programs share.
    """

    def __init__(
        self,
        argv: Sequence[str | Path],
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        stdin: Stream = subprocess.DEVNULL,
        stdout: Stream = None,
        stderr: Stream = None,
        lock: Path | None = None,
        remove: Path | None = None,
        spare: Sequence[str] = (),
    ) -> None:
        environment = dict(os.environ if env is None else env)
        order = {
            "argv": [str(word) for word in argv],
            "env": environment,
            "owner": os.getpid(),
            "lock": lock and str(lock.absolute()),
            "remove": remove and str(remove.absolute()),
            "spare": tuple(spare),
        }
        self._code: int | None = None
        self._socket, theirs = socket.socketpair()
        try:
            with theirs:
                launcher = subprocess.Popen(
                    [sys.executable, "-I", "-S", WATCH, str(theirs.fileno())],
                    cwd=cwd,
                    env=environment,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            self._socket.sendall(marshal.dumps(order))
            launcher.wait()
            self.pid = self._started(str(argv[0]))
        except BaseException:
            self._socket.close()
            raise

    def wait(self, timeout: float | None = None) -> int | None:
        """The exit code (minus the signal, if killed) once the tree is gone; None on a timeout."""
        if self._code is None:
            self._socket.settimeout(None if timeout is None else max(timeout, 0))
            try:
                code = self._receive()
            except (TimeoutError, BlockingIOError):
                return None
            if code is None:  # someone killed the guardian itself
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(self.pid, signal.SIGKILL)
                code = -signal.SIGKILL
            self._code = code
            self._socket.close()
        return self._code

    def kill(self) -> None:
        """Return once the whole tree is gone. Safe to repeat."""
        if self._code is None:
            with contextlib.suppress(OSError):
                self._socket.shutdown(socket.SHUT_WR)
            self.wait()

    def _started(self, program: str) -> int:
        answer = self._receive()
        if answer is None:
            raise OSError(f"the guardian of {program} ended before it could start it")
        if answer < 0:
            raise OSError(-answer, os.strerror(-answer), program)
        return answer

    def _receive(self) -> int | None:
        try:
            data = self._socket.recv(8)
        except ConnectionError:
            return None
        return int.from_bytes(data, signed=True) if data else None
