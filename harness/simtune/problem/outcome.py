"""The outcome of a run's validation."""

from dataclasses import dataclass, field

from simtune.core.records import Evaluation


@dataclass(frozen=True)
class Gain:
    """How much better a point is than the baseline, in the objective's units.

    More is better, whatever the goal. `low` and `high` are the ends of its 95% interval.
    """

    mean: float
    low: float | None  # None if fewer than two seeds gave a result
    high: float | None
    seeds: int  # on which both the point and the baseline succeeded
    failed_seeds: int  # on which the point failed

    def __str__(self) -> str:
        interval = "no interval"
        if self.low is not None:
            interval = f"95% interval {self.low:.3g} to {self.high:.3g}"
        seeds = "1 fresh seed" if self.seeds == 1 else f"{self.seeds:,} fresh seeds"
        failed = f"; it failed on {self.failed_seeds} more" if self.failed_seeds else ""
        return f"{self.mean:.3g} ({interval}) on {seeds}{failed}"


@dataclass(frozen=True)
class Validation:
    """What the selection and the confirmation have shown; `validation.py` has the rules.

    Each evaluation here holds a point's means over a stage's seeds, under the point's first id.
    """

    selection: list[Evaluation]  # the finalists as they ranked, then the baseline
    choice: Evaluation  # the first choice or a fallback, as confirmed
    baseline: Evaluation  # on the same seeds
    gain: Gain | None  # the choice's; None if no seed gave both a result
    rejected: list[Evaluation]  # the choices before it, which did not pass
    seeds_matter: bool  # False if every seed gave each point the same result
    confidence: float | None = None  # that `best` keeps its limits; None if they were not tested
    # The limited outputs of `best` that no seed changed, each with the number of those seeds.
    unvaried: dict[str, int] = field(default_factory=dict)

    @property
    def best(self) -> Evaluation | None:
        """The point to recommend, or None if neither the candidate nor the baseline is feasible.

        A feasible baseline stays unless the choice is feasible and better on average.
        """
        is_ahead = self.gain is not None and self.gain.mean > 0
        if self.choice.feasible and (is_ahead or not self.baseline.feasible):
            return self.choice
        return self.baseline if self.baseline.feasible else None
