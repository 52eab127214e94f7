"""The faults. Each says whether it struck: there may be no engine or no Ray at that moment."""

import contextlib
import errno
import os
import resource
import signal
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random

import psutil

from benchmarks.faults.trial import Broken, Trial

ENGINE, ACTOR, GUARDIAN = "octave-cli", "ray::Actor", "watch.py"
KILLED, STOPPED = (-signal.SIGKILL,), (130,)
HOT_JOURNAL = bytes.fromhex("d9d505f920a163d7")  # SQLite has begun to change the store itself

# Any machine is above this threshold, so the monitor takes workers away each time that it looks.
MEMORY_MONITOR = {"RAY_memory_usage_threshold": "0.001", "RAY_memory_monitor_refresh_ms": "6000"}


@dataclass(frozen=True)
class Fault:
    name: str
    strike: Callable[[Trial, Random], bool]
    exits: tuple[int, ...] = ()  # how the driver may end; none if it must carry on by itself
    restarts_ray: bool = True  # which makes it some five times as dear


def signal_one(word: str, number: int, trial: Trial, dice: Random) -> bool:
    victims = trial.processes(word)
    if word == GUARDIAN:  # an engine's, since Ray's own would take Ray along
        victims = [v for v in victims if any(e.ppid() == v.pid for e in trial.processes(ENGINE))]
    if not victims:
        return False
    victim = dice.choice(victims)
    trial.mark_unsafe(after=2)
    victim.send_signal(number)
    trial.wait(lambda: victim not in trial.processes(word), f"the end of {victim}")
    return True


def hang_an_engine(trial: Trial, dice: Random) -> psutil.Process | None:
    if not (engines := trial.processes(ENGINE)):
        return None
    engine = dice.choice(engines)
    order, hung = trial.folder / f"hang-{engine.pid}", trial.folder / f"hung-{engine.pid}"
    order.touch()
    trial.wait(lambda: hung.exists() or not engine.is_running(), "the engine to hang")
    order.unlink()
    return engine if hung.exists() else None


def hang_engine(trial: Trial, dice: Random) -> bool:
    engine = hang_an_engine(trial, dice)
    return engine is not None and trial.wait(lambda: not engine.is_running(), "a time limit")


def take_licence_server_away(trial: Trial, dice: Random) -> bool:
    if not trial.processes(ENGINE):
        return False
    away, before = trial.folder / "server-away", trial.logged("waiting for a licence")
    away.touch()
    end = dice.uniform(0.5, 4)
    while trial.sleep(end) and trial.processes(ENGINE):
        if trial.logged("waiting for a licence") > before:
            break
    away.unlink()
    return trial.logged("waiting for a licence") > before


def signal_driver(number: int, trial: Trial, _: Random) -> bool:
    trial.mark_unsafe(after=3)  # the driver may take a while to get round to its workers
    trial.driver.send_signal(number)
    return True


def kill_starting_driver(trial: Trial, dice: Random) -> bool:
    """At any moment of a resume, from its imports to its first results."""
    signal_driver(signal.SIGKILL, trial, dice)
    trial.check_ending([0, *KILLED])
    trial.launch()
    return trial.sleep(dice.uniform(0, 8)) and signal_driver(signal.SIGKILL, trial, dice)


def kill_starting_ray(trial: Trial, dice: Random) -> bool:
    """The Ray that takes the place of a dead one loses a process as it comes up."""
    word = dice.choice(["raylet", "gcs_server"])
    old = set(trial.processes(word))
    return (
        signal_one(word, signal.SIGKILL, trial, dice)
        and trial.wait(lambda: set(trial.processes(word)) - old, "a new Ray")
        and trial.sleep(dice.uniform(0, 2))
        and signal_one(word, signal.SIGKILL, trial, dice)
    )


def kill_stalled_driver(trial: Trial, _: Random) -> bool:
    """The simulations in flight finish, and nobody collects them."""
    trial.driver.send_signal(signal.SIGSTOP)
    trial.sleep(3)
    trial.mark_unsafe()
    trial.driver.kill()
    return True


def kill_driver_and_guardians(trial: Trial, dice: Random) -> bool:
    """Nobody is left to end a busy engine, until the next start sweeps."""
    if hang_an_engine(trial, dice) is None:
        return False
    guardians = trial.processes(GUARDIAN)
    trial.mark_unsafe(after=3)
    for number in (signal.SIGSTOP, signal.SIGKILL):
        trial.driver.send_signal(number)
        for guardian in guardians:
            with contextlib.suppress(psutil.NoSuchProcess):
                guardian.send_signal(number)
    trial.orphans = trial.processes()
    return True


def press_ctrl_c(presses: int, trial: Trial, _: Random) -> bool:
    os.write(trial.terminal or -1, b"\x03")
    if presses == 2 and trial.sleep(0.25):
        trial.mark_unsafe(after=3)
        os.write(trial.terminal or -1, b"\x03")
    return True


def close_terminal(trial: Trial, _: Random) -> bool:
    trial.mark_unsafe(after=3)
    trial.close_terminal()
    return True


def fill_disk(trial: Trial, _: Random) -> bool:
    """The trial's own small disk if it has one. Otherwise the driver may write no more."""
    filler = trial.disk / "filler"
    if trial.disk.is_mount():
        try:
            with filler.open("wb", buffering=0) as stream:
                while True:
                    stream.write(bytes(2**16))
        except OSError as error:
            assert error.errno == errno.ENOSPC
    else:
        resource.prlimit(trial.driver.pid, resource.RLIMIT_FSIZE, (512, 512))
    trial.wait(lambda: False, "the job to notice")
    trial.mark_unsafe(before=3)  # it ended its workers, and then itself
    filler.unlink(missing_ok=True)
    return trial.driver.returncode != 0


def kill_in_commit(trial: Trial, dice: Random) -> bool:
    """strace sends the SIGKILL between two of a commit's writes to the store."""
    paths = [f"-P{store}" for store in trial.out.rglob("study.sqlite")]
    injection = f"-einject=pwrite64:signal=KILL:when={dice.randint(2, 12)}"
    argv = ["strace", "-qq", "-o/dev/null", "-etrace=pwrite64", injection, *paths]
    with subprocess.Popen([*argv, f"-p{trial.driver.pid}"]) as tracer:
        try:
            trial.wait(lambda: False, "a commit")
        finally:
            tracer.kill()
    trial.mark_unsafe()
    journals = [journal.read_bytes() for journal in trial.out.rglob("study.sqlite-journal")]
    if trial.driver.returncode and not any(j.startswith(HOT_JOURNAL) for j in journals):
        raise Broken("the kill missed the commit")
    return trial.driver.returncode != 0


def await_eviction(trial: Trial, _: Random) -> bool:
    """In a run that was launched with `MEMORY_MONITOR`."""
    before = trial.logged("ran out of memory")
    for _ in range(30):
        if not trial.sleep(0.5) or trial.logged("ran out of memory") > before:
            break
    return trial.logged("ran out of memory") > before


def _on_one_seat(name: str, strike: Callable[[Trial, Random], bool]) -> Fault:
    return Fault(name, strike, restarts_ray=False)


MEMORY = _on_one_seat("memory monitor", await_eviction)
FAULTS = (
    _on_one_seat("engine killed", partial(signal_one, ENGINE, signal.SIGKILL)),
    _on_one_seat("engine stopped", partial(signal_one, ENGINE, signal.SIGSTOP)),
    _on_one_seat("engine hung", hang_engine),
    _on_one_seat("guardian killed", partial(signal_one, GUARDIAN, signal.SIGKILL)),
    _on_one_seat("actor killed", partial(signal_one, ACTOR, signal.SIGKILL)),
    _on_one_seat("actor stopped", partial(signal_one, ACTOR, signal.SIGSTOP)),
    _on_one_seat("licence server away", take_licence_server_away),
    MEMORY,
    Fault("raylet killed", partial(signal_one, "raylet", signal.SIGKILL)),
    Fault("control server killed", partial(signal_one, "gcs_server", signal.SIGKILL)),
    Fault("Ray killed as it starts", kill_starting_ray),
    Fault("driver killed as it starts", kill_starting_driver, KILLED),
    Fault("driver killed", partial(signal_driver, signal.SIGKILL), KILLED),
    Fault("driver stalled, then killed", kill_stalled_driver, KILLED),
    Fault("driver and guardians killed", kill_driver_and_guardians, KILLED),
    Fault("killed in a commit", kill_in_commit, KILLED),
    # A signal that comes as Python exits, or between two stages, has its default effect.
    Fault("Ctrl-C", partial(press_ctrl_c, 1), (*STOPPED, -signal.SIGINT)),
    Fault("Ctrl-C twice", partial(press_ctrl_c, 2), (*STOPPED, -signal.SIGINT)),
    Fault("SIGTERM", partial(signal_driver, signal.SIGTERM), (*STOPPED, -signal.SIGTERM)),
    Fault("terminal closed", close_terminal, (*STOPPED, -signal.SIGHUP)),
    Fault("disk full", fill_disk, (1,)),
)
