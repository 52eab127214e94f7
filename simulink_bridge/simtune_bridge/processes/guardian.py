"""A process tree that cannot outlive its owner."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from simtune_bridge.processes import orphans, system
from simtune_bridge.processes.registry import Registration
from simtune_bridge.processes.system.spec import LaunchSpec, Stream


class GuardedProcess:
    """A program, started from `argv` with no shell. Raises `OSError` as `subprocess.Popen` does.

    When the program ends, whatever it left running is killed. The streams are open files, file
    descriptors, `subprocess.DEVNULL` or `subprocess.STDOUT`.

    `lock` is a file that the guardian locks before the program starts, waiting if need be. It is
    held until the tree is gone and `remove`, a folder, has been deleted. Descendants whose name
    starts with one of `spare` are left running: they are services that other programs share.

    The tree is also registered for `orphans.sweep`, in case its guardian is killed.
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
        spare: Sequence[str] = orphans.SHARED_SERVICES,
    ) -> None:
        self._code: int | None = None
        self._entry = Registration(orphans.TOPIC)
        spec = LaunchSpec(
            argv=[str(word) for word in argv],
            cwd=cwd,
            env={**(os.environ if env is None else env), orphans.mark(self._entry.name): "1"},
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            lock=str(lock.absolute()) if lock else None,
            remove=str(remove.absolute()) if remove else None,
            spare=tuple(spare),
        )
        content = {"folder": spec.remove, "spare": spec.spare, "program": None}
        try:
            self._entry.write(content)
            self._tree = system.Tree(spec)
            self.pid = self._tree.pid
            self._entry.write({**content, "program": orphans.identity(self.pid)})
        except BaseException:
            self._entry.abandon()
            raise

    def wait(self, timeout: float | None = None) -> int | None:
        """Wait until the tree is gone, and return the exit code, or None on a timeout.

        The code of a killed program is minus the signal's number.
        """
        if self._code is None:
            self._code = self._tree.wait(None if timeout is None else max(timeout, 0))
            if self._tree.is_abandoned:
                self._entry.abandon()
                orphans.sweep()
            elif self._code is not None:
                self._entry.withdraw()
        return self._code

    def kill(self) -> None:
        """Kill the whole tree, and return once it is gone. Safe to repeat."""
        if self._code is None:
            self._tree.kill()
            self.wait()
