"""The process registry: small files by which one user's processes on a machine find each other.

An entry's writer holds a lock beside it. The system frees that however the writer ends, which tells
the entries of living processes from those of dead ones.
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

LOCK_SECONDS = 5.0


def folder_of(topic: str) -> Path:
    """Return the private folder that holds a topic's entries, and make it if need be."""
    default = system.machine_temp() / f"simtune-state-{system.user_id()}"
    state = system.private_folder(Path(os.environ.get("SIMTUNE_STATE") or default).absolute())
    return system.private_folder(state / topic)


@contextlib.contextmanager
def locked(topic: str) -> Iterator[None]:
    """Let one process at a time read a topic's entries and act on them.

    After `LOCK_SECONDS` it goes on without the lock, whose holder may have been suspended.
    """
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(Timeout):
            stack.enter_context(FileLock(folder_of(topic) / "turn", timeout=LOCK_SECONDS))
        yield


class Registration:
    """One entry in the registry. It counts as living until it is abandoned or its writer ends."""

    def __init__(self, topic: str) -> None:
        self.name = uuid.uuid4().hex
        self._path = folder_of(topic) / f"{self.name}.json"
        self._lock = FileLock(self._path.with_suffix(".lock"), thread_local=False)
        self._lock.acquire()

    def write(self, content: dict[str, Any]) -> None:
        """Replace the entry's content, so that a reader sees either the old or the new."""
        draft = self._path.with_suffix(".draft")
        draft.write_text(json.dumps(content), encoding="ascii")
        draft.replace(self._path)

    def abandon(self) -> None:
        """Leave the entry behind as if its writer had died."""
        self._lock.release()

    def withdraw(self) -> None:
        """Remove the entry from the registry."""
        self._path.unlink(missing_ok=True)
        self.abandon()
        _erase(self._path)


@contextlib.contextmanager
def reading(topic: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Lock a topic, and yield the entries of the living and of the dead, each by name.

    Those of the dead are erased afterwards.
    """
    living: dict[str, Any] = {}
    dead: dict[str, Any] = {}
    folder = folder_of(topic)
    with locked(topic):
        for path in folder.glob("*.json"):
            entries = living if _is_held(path.with_suffix(".lock")) else dead
            try:
                entries[path.stem] = json.loads(path.read_bytes())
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
