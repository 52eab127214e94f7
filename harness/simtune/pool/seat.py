"""What the pool knows of one seat."""

import math
import time
from dataclasses import dataclass, field
from typing import Literal

from simtune.pool.retries import Task

SeatPhase = Literal["vacant", "starting", "idle", "busy", "closing"]

LONGEST_BACK_OFF = 60.0  # seconds


@dataclass
class Seat:
    """A place for one worker, with its phase, its task and its recent failures."""

    number: int
    phase: SeatPhase = "vacant"
    since: float = field(default_factory=time.monotonic)
    deadline: float = 0.0  # when to give up on a closing worker, or to fill a vacant seat
    worker_id: int = -1
    task: Task | None = None
    setbacks: int = 0  # failed starts, evictions and refused licences in a row
    failed_starts: int = 0
    note: str = ""  # why it has no worker

    def enter(self, phase: SeatPhase, seconds: float = math.inf) -> None:
        """Begin a phase, whose deadline is `seconds` from now."""
        self.phase, self.since = phase, time.monotonic()
        self.deadline = self.since + seconds

    def back_off_seconds(self, *, is_gentle: bool = False) -> float:
        """Return the seconds to wait after a setback: as long as so far, or a tenth if gentle."""
        first, factor = (0.1, 1.1) if is_gentle else (0.25, 2.0)
        return min(first * factor ** min(self.setbacks, 100), LONGEST_BACK_OFF)
