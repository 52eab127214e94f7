"""Where a search stands. It is stored with each batch, beside the optimiser's own state."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from simtune.study.study import Study

Span = tuple[int, int]  # the first and the last iteration
Phase = Literal["search", "noise check", "selection", "confirmation"]
StopReason = Literal["budget", "converged", "flat", "target", "deadline", "patience"]


@dataclass(frozen=True)
class Margin:
    """The room that a search keeps to one limit, in the output's units."""

    luck: float  # the room that its best points lose on fresh seeds; below 0 if they gain some
    safety: float  # the room that the confirmation will ask for
    cap: float | None  # the largest margin that a point could keep; None if there is no bound

    def size(self, caution: float) -> float:
        """Return the room to keep: the luck, and `caution` times the safety, up to `most`."""
        wanted = self.luck + caution * self.safety
        return wanted if self.cap is None else min(wanted, self.cap)


@dataclass(frozen=True)
class StopConditions:
    """The settings that decide when a search stops, all of which a resume may change."""

    iterations: int
    keep_going: bool
    stop: dict[str, Any]

    @classmethod
    def of(cls, study: Study, iterations: int) -> Self:
        return cls(iterations, study.optimizer.keep_going, study.stop.model_dump(mode="json"))


@dataclass
class SearchState:
    """All that a search needs in order to resume, apart from the optimiser's state."""

    # The batch under way: its purpose, its iterations, and its points' ids in the order of asking.
    phase: Phase | None = None
    first: int = 1
    last: int = 0
    asked: list[int] = field(default_factory=list)
    candidate_ids: list[int] = field(
        default_factory=list
    )  # the optimiser's own ids for those points

    is_flat: bool = False
    stop_reason: StopReason | None = None
    stopped_under: StopConditions | None = None  # the rules then; under new ones it may go on

    validation_iterations: int = 0  # of all its validations, the one under way included
    validation_first: int = 0  # the iterations of the latest
    validation_last: int = 0

    noise_checks: list[Span] = field(default_factory=list)  # the one under way included
    margins: dict[str, Margin] = field(default_factory=dict)  # by the name of the limit

    seconds: float = 0.0  # of running time, over all resumes
    pace: float = 0.0  # seconds per iteration

    @property
    def iterations_done(self) -> int:
        return self.first - 1 if self.phase else self.last

    @property
    def ending(self) -> StopReason | None:
        """Why the search stopped, once its validation is over too."""
        return None if self.phase else self.stop_reason
