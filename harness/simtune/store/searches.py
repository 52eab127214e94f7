"""Where each search stands, beside its optimiser's arrays."""

import dataclasses
from dataclasses import dataclass, field
from typing import Literal, Self

from simtune.store.database import Database

Phase = Literal["search", "selection", "confirmation"]
StopReason = Literal["budget", "converged", "flat", "target", "deadline", "patience"]


@dataclass
class SearchState:
    # The batch under way: its purpose, its iterations, and its points' ids in the order of asking.
    phase: Phase | None = None
    first: int = 1
    last: int = 0
    asked: list[int] = field(default_factory=list)

    resolution: list[float] = field(default_factory=list)  # as the optimiser was given it
    is_flat: bool = False
    stop_reason: StopReason | None = None
    stopped_under: str = ""  # the budget and the rules at that time; others may let it go on

    validation_iterations: int = 0  # of all its validations, the one under way included
    validation_first: int = 0  # the iterations of the latest
    validation_last: int = 0

    seconds: float = 0.0  # of running time, over all resumes
    pace: float = 0.0  # seconds an iteration

    @classmethod
    def load(cls, database: Database, run: int = 0) -> Self:
        return cls(**database.get(f"search {run}") or {})

    def save(self, database: Database, run: int) -> None:
        database.put(f"search {run}", dataclasses.asdict(self))

    @property
    def iterations_done(self) -> int:
        return self.first - 1 if self.phase else self.last

    @property
    def ending(self) -> StopReason | None:
        """Why the search stopped, once its validation is over too."""
        return None if self.phase else self.stop_reason
