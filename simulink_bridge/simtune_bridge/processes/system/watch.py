"""The guardian itself: a script that imports little, so that it starts in a few milliseconds.

It reads its spec from a socket and answers with two integers: the program's pid (or minus an
errno), and its exit code once the whole tree is gone.
"""

import fcntl
import marshal
import os
import select
import signal
import sys
import time

PR_SET_CHILD_SUBREAPER = 36


def main(control: int) -> None:
    """Detach, start the program, and end its tree. `control` is the socket to the owner."""
    if os.fork():
        os._exit(0)
    os.setsid()
    os.set_inheritable(control, False)
    with open(control, "rb", closefd=False) as stream:
        spec = marshal.load(stream)
    wakeup = listen_for_signals()
    adopt_orphans()
    try:
        if spec["lock"]:
            fcntl.flock(os.open(spec["lock"], os.O_CREAT | os.O_RDWR, 0o600), fcntl.LOCK_EX)
        pid = os.posix_spawnp(
            spec["argv"][0],
            spec["argv"],
            spec["env"],
            setpgroup=0,
            setsigmask=(),  # a Ray worker blocks SIGINT, and its children inherit that
            setsigdef=(signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ),
        )
    except OSError as error:
        remove(spec["remove"])
        answer(control, -(error.errno or 1))
        return
    let_go_of_streams()
    answer(control, pid)
    code = watch(pid, spec["owner"], control, wakeup)
    code = kill_tree(pid, code, spec["spare"])
    remove(spec["remove"])
    answer(control, code)


def listen_for_signals() -> int:
    """Return a pipe that receives each signal's number."""
    readable, writable = os.pipe()
    os.set_blocking(writable, False)
    signal.set_wakeup_fd(writable, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    return readable


def adopt_orphans() -> None:
    """Make descendants that lose their parent our children, so that none can slip away."""
    if sys.platform == "linux":
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def let_go_of_streams() -> None:
    """Leave the program as the only holder of its pipes, so that their other ends see it go."""
    null = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(null, stream)


def watch(pid: int, owner: int, control: int, wakeup: int) -> int | None:
    """Wait for the program to end and return its exit code, or None if it is to be killed."""
    while True:
        ready = select.select([control, wakeup], [], [], 1.0)[0]
        signals = set(os.read(wakeup, 4096)) if wakeup in ready else set()
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == pid:
                return os.waitstatus_to_exitcode(ended[1])
        # A forked child of the owner may hold the socket open, so look for the owner as well.
        if control in ready or signals - {signal.SIGCHLD} or not send(owner, 0):
            return None


def kill_tree(pid: int, code: int | None, spare: tuple[str, ...]) -> int:
    """Kill the program and its descendants, and return its exit code.

    `code` is that exit code if the program has ended already.
    """
    if code is None:
        send(pid, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    if sys.platform != "linux":
        send(-pid, signal.SIGKILL)
        return code
    # Each death hands us that process's children, until none is left.
    while reap():
        killed = [child for child in children(spare) if send(child, signal.SIGKILL)]
        if not killed:
            break
        time.sleep(0.002)
    return code


def reap() -> bool:
    """Collect the dead, and say whether any child remains."""
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return False
    return True


def children(spare: tuple[str, ...]) -> list[int]:
    """List the pids of our children, except those whose name starts with one of `spare`."""
    spared = tuple(name.encode()[:15] for name in spare)  # the kernel keeps 15 bytes of a name
    found = []
    for entry in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        try:
            with open(f"/proc/{entry}/stat", "rb") as stat:  # noqa: PTH123
                name, _, rest = stat.read().partition(b"(")[2].rpartition(b")")
        except OSError:
            continue
        if rest and int(rest.split()[1]) == os.getpid() and not name.startswith(spared):
            found.append(int(entry))
    return found


def send(pid: int, number: int) -> bool:
    """Send a signal, and say whether that worked. Signal 0 only looks for the process."""
    try:
        os.kill(pid, number)
    except OSError:
        return False
    return True


def remove(folder: str | None) -> None:
    if folder:
        import shutil

        shutil.rmtree(folder, ignore_errors=True)


def answer(control: int, number: int) -> None:
    """Send one integer to the owner."""
    try:  # noqa: SIM105
        os.write(control, number.to_bytes(8, signed=True))
    except OSError:
        pass  # the owner is gone


if __name__ == "__main__":
    main(int(sys.argv[1]))
    os._exit(0)
