"""Process trees, pipes, timers and private folders on Linux and macOS."""

import contextlib
import ctypes
import errno
import grp
import marshal
import os
import pickle
import pwd
import selectors
import signal
import socket
import stat
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from simtune_bridge.processes.system.spec import LaunchSpec

WATCH = Path(__file__).with_name("watch.py")


class Tree:
    """A program and all that it starts.

    Ray leaves a worker's grandchildren behind, and kills its direct children before they can tidy
    up. So a guardian (`watch.py`), detached into a session of its own, starts the program and then
    waits on a socket that only the owner holds. However the owner ends, the tree dies.
    """

    def __init__(self, spec: LaunchSpec) -> None:
        self.is_abandoned = False  # its guardian was killed, and so could not end it
        self._socket, theirs = socket.socketpair()
        try:
            with theirs:
                launcher = subprocess.Popen(
                    [sys.executable, "-I", "-S", WATCH, str(theirs.fileno())],
                    cwd=spec.cwd,
                    env=spec.env,
                    stdin=spec.stdin,
                    stdout=spec.stdout,
                    stderr=spec.stderr,
                    pass_fds=[theirs.fileno()],
                    start_new_session=True,
                )
            fields = {key: getattr(spec, key) for key in ("argv", "env", "lock", "remove", "spare")}
            self._socket.sendall(marshal.dumps({**fields, "owner": os.getpid()}))
            launcher.wait()
            self.pid = self._started(spec.argv[0])
        except BaseException:
            self._socket.close()
            raise

    def wait(self, timeout: float | None) -> int | None:
        """Wait until the tree is gone, and return the exit code, or None on a timeout."""
        self._socket.settimeout(timeout)
        try:
            code = self._receive()
        except (TimeoutError, BlockingIOError):
            return None
        self._socket.close()
        self.is_abandoned = code is None
        return -signal.SIGKILL if code is None else code

    def kill(self) -> None:
        """Tell the guardian to kill the tree, without waiting for that."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def _started(self, program: str) -> int:
        """Return the program's pid, or raise the error that kept it from starting."""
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


class NamedPipe:
    """A named pipe that never blocks for long, whether or not anyone is at the other end.

    That end opens it by name for each message, so `fclose all` there cannot break it.
    """

    def __init__(self, path: Path) -> None:
        os.mkfifo(path, 0o600)
        self.path = path
        self._file = os.fdopen(os.open(path, os.O_RDWR | os.O_NONBLOCK), "r+b", buffering=0)

    def write(self, data: bytes, timeout: float) -> bytes:
        """Write what fits, and return the rest."""
        if not self._ready(selectors.EVENT_WRITE, timeout):
            return data
        return data[self._file.write(data) or 0 :]

    def read(self, timeout: float) -> bytes:
        """Return what has arrived, which may be nothing."""
        if not self._ready(selectors.EVENT_READ, timeout):
            return b""
        return self._file.read(1 << 16) or b""

    def close(self) -> None:
        self._file.close()

    def _ready(self, event: int, timeout: float) -> bool:
        with selectors.DefaultSelector() as selector:
            selector.register(self._file, event)
            return bool(selector.select(timeout))


@contextlib.contextmanager
def alarm(seconds: float, ring: Callable[[], None]) -> Iterator[None]:
    """Call `ring` after `seconds`, in the middle of the main thread's Python code."""
    their_handler = signal.signal(signal.SIGALRM, lambda *_: ring())
    their_timer = signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *their_timer)
        signal.signal(signal.SIGALRM, their_handler)


def call_in_a_copy(function: Callable[[], object]) -> object:
    """Call a function in a fork of this process. Raises `ChildProcessError` if the fork dies."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            returned = pickle.dumps(function())
            ctypes.CDLL(None).fflush(None)  # what a library printed; _exit would drop it
            with os.fdopen(writing, "wb") as stream:
                stream.write(returned)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as stream, contextlib.suppress(EOFError, pickle.PickleError):
            return pickle.load(stream)
    finally:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    raise ChildProcessError(signal.strsignal(-code) if code < 0 else f"exit code {code}")


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def machine_temp() -> Path:
    """Return a temporary folder with a short path, the same whatever `TMPDIR` a shell has."""
    return Path("/tmp")


def user_id() -> str:
    return str(os.getuid())


def private_folder(path: Path) -> Path:
    """Make a private folder if need be. Refuse one that another user has put in its place."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    if {path.lstat().st_uid, path.stat().st_uid} != {os.getuid()}:
        raise PermissionError(errno.EACCES, "It belongs to another user", str(path))
    mode = path.stat().st_mode
    if mode & (stat.S_IWGRP | stat.S_IWOTH) and not mode & stat.S_ISVTX:
        path.chmod(stat.S_IMODE(mode) & ~(stat.S_IWGRP | stat.S_IWOTH))
    return path


def is_protected(path: Path, user: str) -> bool:
    """Say whether a path exists, and only root, this user and `user` can write or replace it."""
    owners = {"0", user_id(), user}
    try:
        real = path.resolve(strict=True)
        for place in {real, *real.parents, path, *path.parents}:
            status = place.lstat()
            # In a sticky folder such as /tmp, others can add entries but not replace ours.
            is_sticky_parent = place != real and status.st_mode & stat.S_ISVTX
            is_open = _lets_others_write(status) and not (is_sticky_parent or place.is_symlink())
            if is_open or str(status.st_uid) not in owners:
                return False
    except OSError:
        return False
    return True


def _lets_others_write(status: os.stat_result) -> bool:
    """Say whether anyone but the owner may write.

    A group that bears the owner's name, as many systems give each user, counts as the owner.
    """
    if status.st_mode & stat.S_IWOTH:
        return True
    with contextlib.suppress(KeyError):
        if grp.getgrgid(status.st_gid).gr_name == pwd.getpwuid(status.st_uid).pw_name:
            return False
    return bool(status.st_mode & stat.S_IWGRP)
