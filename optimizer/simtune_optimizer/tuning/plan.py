"""What a tuning is asked to do, and the log of what it has tried."""

from dataclasses import dataclass, field
from typing import Literal

from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.ranking import Ranking, Scores
from simtune_optimizer.tuning.runs import Sample


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The method, the sizes and the samples of one tuning."""

    method: Literal["nsga2", "mies", "ga", "two-stage", "common"]
    dimension: int
    seats: int
    budgets: tuple[int, ...]  # in iterations, ascending
    trials: int  # NSGA-II's serve all budgets; the other methods have as many for each
    racing: bool
    wide: bool  # whether the MIES gets wider ranges than the thesis's
    ranking: Ranking
    seed: int
    # Three samples with no instance in common: to search on, to pick winners, and to judge them.
    search: Sample
    final: Sample
    validation: Sample

    def fits(self, config: CMAConfig, budget: int) -> bool:
        """Say whether one generation of this configuration fits into the budget."""
        return config.population_for(self.seats) <= budget * self.seats


@dataclass(frozen=True)
class Trial:
    """A configuration's scores at one budget, from as many runs as its race lasted."""

    number: int
    generation: int
    config: CMAConfig
    budget: int
    runs: int  # on each function
    scores: Scores


@dataclass
class TrialLog:
    """The trials of a tuning so far."""

    trials: list[Trial] = field(default_factory=list)
    count: int = 0  # a trial that was scored at several budgets counts once

    def next_number(self) -> int:
        """Count one more trial, and return its number."""
        self.count += 1
        return self.count
