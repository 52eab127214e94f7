"""Ends the processes and removes the folders whose owner died together with their guardian."""

import contextlib
import math
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil

from simtune_bridge.processes import registry, system

TOPIC = "owned"
BOOT_SECONDS = 60.0  # the time of the boot is derived from the clock, and drifts with it

# The first MATLAB of a user starts this service, and all their other MATLABs then rely on it.
SHARED_SERVICES = ("MathWorksServiceHost",)


def mark(name: str) -> str:
    """Name the environment variable that a registered program hands down, even to a daemon."""
    return f"SIMTUNE_TREE_{name.upper()}"


def identity(pid: int) -> dict[str, float] | None:
    """Return what tells a process from a later one with its pid, or None once it is gone."""
    try:
        boot = psutil.boot_time()
        return {"pid": pid, "boot": boot, "start": psutil.Process(pid).create_time() - boot}
    except psutil.NoSuchProcess:
        return None


def sweep() -> None:
    """Kill the process trees of dead owners, and remove their folders that nobody else uses."""
    with registry.reading(TOPIC) as (living, dead):
        if trees := {name: entry for name, entry in dead.items() if "program" in entry}:
            _kill(trees)
        in_use = {entry["folder"] for entry in living.values()}
        for folder in {entry["folder"] for entry in dead.values()} - in_use - {None}:
            shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def temporary(folder: Path) -> Iterator[Path]:
    """Make or join a folder, which goes when the last process in it has left or died."""
    entry = registry.Registration(TOPIC)
    try:
        with registry.locked(TOPIC):
            entry.write({"folder": str(system.private_folder(folder).absolute())})
        yield folder
    finally:
        entry.abandon()
        with contextlib.suppress(OSError):  # the next start sweeps again
            sweep()


def _kill(trees: dict[str, Any]) -> None:
    """Kill the registered programs and their descendants, except for shared services."""
    victims = set()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error):  # gone, or another user's
            for name, entry in trees.items():
                if _is_program(process, entry["program"]) or mark(name) in process.environ():
                    family = [process, *process.children(recursive=True)]
                    victims |= {
                        member for member in family if not _is_spared(member, entry["spare"])
                    }
    for victim in victims - {psutil.Process()}:
        with contextlib.suppress(psutil.Error):
            victim.kill()


def _is_program(process: psutil.Process, registered: dict[str, float] | None) -> bool:
    if registered is None or process.pid != registered["pid"]:
        return False
    found = identity(process.pid)
    if found is None:
        return False
    is_same_boot = math.isclose(found["boot"], registered["boot"], abs_tol=BOOT_SECONDS)
    return is_same_boot and math.isclose(found["start"], registered["start"], abs_tol=0.005)


def _is_spared(process: psutil.Process, spare: Sequence[str]) -> bool:
    names = tuple(name[:15] for name in spare)  # the kernel keeps 15 bytes of a name
    with contextlib.suppress(psutil.NoSuchProcess):
        return any(member.name().startswith(names) for member in [process, *process.parents()])
    return False
