"""What either system is told about a program that it is to run and guard."""

from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

Stream = int | IO[Any] | None


@dataclass(frozen=True)
class LaunchSpec:
    """How to start a program, and what to do once it is gone. See `GuardedProcess`."""

    argv: list[str]
    cwd: Path | None
    env: dict[str, str]
    stdin: Stream
    stdout: Stream
    stderr: Stream
    lock: str | None
    remove: str | None
    spare: tuple[str, ...]
