"""Small files by which one user's processes on one machine know of each other.

A note's writer holds a lock beside it. The system frees that however the writer ends, which tells
the notes of the living from those of the dead.
"""

import contextlib
import json
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from simtune_bridge.processes import system

TURN_SECONDS = 5.0


def folder_of(topic: str) -> Path:
    default = system.machine_temp() / f"simtune-state-{system.user_id()}"
    state = system.private_folder(Path(os.environ.get("SIMTUNE_STATE") or default).absolute())
    return system.private_folder(state / topic)


@contextlib.contextmanager
def turn(topic: str) -> Iterator[None]:
    """One process at a time reads and acts. One that was suspended in its turn loses it."""
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(Timeout):
            stack.enter_context(FileLock(folder_of(topic) / "turn", timeout=TURN_SECONDS))
        yield


class Note:
    def __init__(self, topic: str) -> None:
        self.name = uuid.uuid4().hex
        self._path = folder_of(topic) / f"{self.name}.json"
        self._lock = FileLock(self._path.with_suffix(".lock"), thread_local=False)
        self._lock.acquire()

    def write(self, content: dict[str, Any]) -> None:
        draft = self._path.with_suffix(".draft")
        draft.write_text(json.dumps(content), encoding="ascii")
        draft.replace(self._path)

    def abandon(self) -> None:
        """Leave it as the note of a dead writer."""
        self._lock.release()

    def withdraw(self) -> None:
        self._path.unlink(missing_ok=True)
        self.abandon()
        _erase(self._path)


@contextlib.contextmanager
def reading(topic: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Take a turn with the living's notes and the dead's, by name. The latter are then erased."""
    living: dict[str, Any] = {}
    dead: dict[str, Any] = {}
    folder = folder_of(topic)
    with turn(topic):
        for path in folder.glob("*.json"):
            is_held = _is_held(path.with_suffix(".lock"))
            try:
                (living if is_held else dead)[path.stem] = json.loads(path.read_bytes())
            except (FileNotFoundError, ValueError):  # just withdrawn, or torn by a power cut
                _erase(path)
        yield living, dead
        for name in dead:
            _erase(folder / name)


def _is_held(lock: Path) -> bool:
    try:
        with FileLock(lock, timeout=0):
            return False
    except Timeout:
        return True


def _erase(path: Path) -> None:
    for suffix in (".json", ".draft", ".lock"):
        with contextlib.suppress(OSError):
            path.with_suffix(suffix).unlink()
