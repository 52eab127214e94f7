"""Where each search stands, beside its optimiser's arrays."""

import dataclasses
from dataclasses import dataclass, field
from typing import Literal, Self

from simtune.store.database import Database

Span = tuple[int, int]  # the first and the last iteration
Phase = Literal["search", "measurement", "selection", "confirmation"]
StopReason = Literal["budget", "converged", "flat", "target", "deadline", "patience"]


@dataclass(frozen=True)
class Margin:
    """The room that a search keeps to one limit, in the output's units."""

    luck: float  # the room that its leading points lose on fresh seeds; below 0 if they gain some
    safety: float  # the room that the confirmation will ask for
    most: float | None  # beyond this, no point could keep it

    def size(self, caution: float) -> float:
        wanted = self.luck + caution * self.safety
        return wanted if self.most is None else min(wanted, self.most)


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

    measurements: list[Span] = field(default_factory=list)  # of noise, the one under way included
    margins: dict[str, Margin] = field(default_factory=dict)  # by the name of the limit

    seconds: float = 0.0  # of running time, over all resumes
    pace: float = 0.0  # seconds an iteration

    @classmethod
    def load(cls, database: Database, run: int = 0) -> Self:
        stored = database.get(f"search {run}") or {}
        measurements = [(first, last) for first, last in stored.pop("measurements", [])]
        margins = {name: Margin(**each) for name, each in stored.pop("margins", {}).items()}
        return cls(**stored, measurements=measurements, margins=margins)

    def save(self, database: Database, run: int) -> None:
        database.put(f"search {run}", dataclasses.asdict(self))

    @property
    def iterations_done(self) -> int:
        return self.first - 1 if self.phase else self.last

    @property
    def ending(self) -> StopReason | None:
        """Why the search stopped, once its validation is over too."""
        return None if self.phase else self.stop_reason


def recorded_standing(
    database: Database, run: int, iteration: int, sign: float
) -> tuple[float, float] | None:
    """Read the violation and the loss of the run's leader after this iteration."""
    rows = database.execute(
        "SELECT violation, objective * ? FROM iterations WHERE run = ? AND iteration <= ? "
        "ORDER BY iteration DESC LIMIT 1",
        [sign, run, iteration],
    )
    return (rows[0][0], rows[0][1]) if rows else None
