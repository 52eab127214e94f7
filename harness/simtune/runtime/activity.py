"""A small file through which a running job tells `simtune status` what its seats are doing."""

import contextlib
import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from simtune.pool.seat import Seat


@dataclass(frozen=True)
class Activity:
    """When the job expects to end, and what each seat is doing."""

    ends_at: float | None = None  # estimated, in seconds since 1970
    seats: list[dict[str, Any]] = field(default_factory=list)


def write_activity(folder: Path, ends_at: float | None, seats: Sequence[Seat]) -> None:
    """Replace the file. It is only a view, so the job goes on if that fails."""
    activity = Activity(ends_at, [_described(seat) for seat in seats])
    draft = _file_in(folder).with_suffix(".draft")
    with contextlib.suppress(OSError):
        draft.write_text(json.dumps(asdict(activity)), "ascii")
        draft.replace(_file_in(folder))


def read_activity(folder: Path) -> Activity:
    """Read the file, or return an empty activity if it cannot be opened."""
    with contextlib.suppress(OSError):
        return Activity(**json.loads(_file_in(folder).read_bytes()))
    return Activity()


def remove_activity(folder: Path) -> None:
    _file_in(folder).unlink(missing_ok=True)


def _described(seat: Seat) -> dict[str, Any]:
    return {
        "seat": seat.number,
        "state": seat.phase,
        "id": seat.task.key if seat.task else None,
        "since": time.time() - (time.monotonic() - seat.since),
        "note": seat.note,
    }


def _file_in(folder: Path) -> Path:
    return folder / "logs" / "activity.json"
