"""Process trees and private folders on Windows. There are no pipes for MATLAB or Octave yet."""

import contextlib
import ctypes
import getpass
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from ctypes import wintypes
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from simtune_bridge.errors import NotInstalled
from simtune_bridge.processes.system.spec import LaunchSpec

assert sys.platform == "win32"

CREATE_SUSPENDED = 0x4
PROCESS_TERMINATE_AND_SET_QUOTA = 0x101
KILL_ON_JOB_CLOSE = 0x2000
ACCOUNTING, EXTENDED_LIMITS = 1, 9  # classes of a job's information
KILLED = 0xFFFFFFF7  # -9 as an exit code, which is unsigned here

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE


class _ExtendedLimits(ctypes.Structure):
    _fields_ = (
        ("time_limits", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("process_limit", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("io_counters", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


class _Accounting(ctypes.Structure):
    _fields_ = (
        ("times", ctypes.c_int64 * 4),
        ("page_faults", wintypes.DWORD),
        ("total", wintypes.DWORD),
        ("active", wintypes.DWORD),
        ("terminated", wintypes.DWORD),
    )


class Tree:
    """A program and all that it starts, in a Job Object whose only handle the owner holds.

    However the owner ends, the handle closes and Windows kills the job. A job can spare no member.
    """

    is_abandoned = False  # there is no guardian to lose

    def __init__(self, spec: LaunchSpec) -> None:
        with contextlib.ExitStack() as undo:
            if spec.lock:
                undo.enter_context(FileLock(spec.lock, thread_local=False))
            if spec.remove:
                undo.callback(shutil.rmtree, spec.remove, ignore_errors=True)
            self._job = wintypes.HANDLE(_checked(_kernel.CreateJobObjectW(None, None)))
            undo.callback(_kernel.CloseHandle, self._job)
            limits = _ExtendedLimits(flags=KILL_ON_JOB_CLOSE)
            _checked(_kernel.SetInformationJobObject(self._job, EXTENDED_LIMITS, *_sized(limits)))
            # It starts suspended, so that it has no child before it is in the job.
            self._program = subprocess.Popen(
                spec.argv,
                cwd=spec.cwd,
                env=spec.env,
                stdin=spec.stdin,
                stdout=spec.stdout,
                stderr=spec.stderr,
                creationflags=CREATE_SUSPENDED | subprocess.CREATE_NEW_PROCESS_GROUP,
            )
            undo.callback(self._program.kill)
            self.pid = self._program.pid
            self._add_to_job()
            psutil.Process(self.pid).resume()
            self._undo = undo.pop_all()

    def wait(self, timeout: float | None) -> int | None:
        """Wait until the tree is gone, and return the exit code, or None on a timeout."""
        try:
            code = self._program.wait(timeout)
        except subprocess.TimeoutExpired:
            return None
        self.kill()
        while self._count_members():
            time.sleep(0.002)
        self._undo.close()
        return ctypes.c_int32(code).value  # a crash is negative, as a signal is elsewhere

    def kill(self) -> None:
        _checked(_kernel.TerminateJobObject(self._job, wintypes.UINT(KILLED)))

    def _add_to_job(self) -> None:
        opened = _kernel.OpenProcess(PROCESS_TERMINATE_AND_SET_QUOTA, False, self.pid)
        handle = wintypes.HANDLE(_checked(opened))
        try:
            _checked(_kernel.AssignProcessToJobObject(self._job, handle))
        finally:
            _kernel.CloseHandle(handle)

    def _count_members(self) -> int:
        counts = _Accounting()
        _checked(_kernel.QueryInformationJobObject(self._job, ACCOUNTING, *_sized(counts), None))
        return int(counts.active)


def _sized(structure: ctypes.Structure) -> tuple[Any, int]:
    return ctypes.byref(structure), ctypes.sizeof(structure)


def _checked(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


class NamedPipe:
    """A placeholder that says that MATLAB and Octave cannot be driven on Windows."""

    def __init__(self, path: Path) -> None:
        raise NotInstalled("simtune cannot drive MATLAB or Octave on Windows. Run it under WSL.")


@contextlib.contextmanager
def alarm(seconds: float, ring: Callable[[], None]) -> Iterator[None]:
    """Never call `ring`, since Windows has no timer signal."""
    yield


def call_in_a_copy(function: Callable[[], object]) -> object:
    """Call the function here, since Windows cannot copy a process."""
    return function()


def usable_cores() -> int:
    return os.cpu_count() or 1


def machine_temp() -> Path:
    return Path(tempfile.gettempdir())


def user_id() -> str:
    return getpass.getuser()


def private_folder(path: Path) -> Path:
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    return path


def is_protected(path: Path, user: str) -> bool:
    """Say whether a path exists within this user's profile. Access lists are not read."""
    return path.exists() and path.resolve().is_relative_to(Path.home())
