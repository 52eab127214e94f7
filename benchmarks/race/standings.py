"""How `auto` stands on one problem, and how sure that is."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from random import Random
from typing import TypeVar

from benchmarks.race.problem import Problem
from benchmarks.race.scoring import (
    Curve,
    Score,
    is_as_good,
    iterations_to_reach,
    median_at,
    shortfall,
)

Runs = list[Curve]  # one for each seed
Ordered = TypeVar("Ordered", float, Score)


@dataclass(frozen=True)
class Standing:
    """All runs on one problem. Those of both `auto`s are by their planned iterations."""

    problem: Problem
    auto: dict[int, Runs]
    released: dict[int, Runs]
    peers: dict[str, Runs]

    @property
    def best_peer(self) -> str:
        return min(self.peers, key=lambda name: median_at(self.peers[name]))

    def matches(self, peer: str | None = None, *, half: bool = False) -> bool:
        """Say whether `auto`, with all or half of the iterations, is as good as a peer with all.

        The peer is the best one, unless it is named.
        """
        return is_as_good(*self._scores(peer or self.best_peer, half))

    @property
    def shortfall(self) -> float:
        return shortfall(*self._scores(self.best_peer, half=False))

    def iterations_needed(self, entrant: dict[int, Runs]) -> float:
        """Return the fewest iterations in which any plan reaches the release's final result."""
        target = median_at(self.released[self.problem.iterations])
        return min(iterations_to_reach(runs, target) for runs in entrant.values())

    def resampled(self, random: Random) -> "Standing":
        """Draw each entrant's runs anew from its own, for the bootstrap."""

        def draw(entrant: dict) -> dict:
            return {key: random.choices(runs, k=len(runs)) for key, runs in entrant.items()}

        return replace(
            self, auto=draw(self.auto), released=draw(self.released), peers=draw(self.peers)
        )

    def _scores(self, peer: str, half: bool) -> tuple[Score, Score, Score]:
        ours = self.auto[self.problem.iterations // (2 if half else 1)]
        return median_at(ours), median_at(self.peers[peer]), median_at(ours, 0)


def interval(draws: Sequence[Ordered]) -> tuple[Ordered, Ordered]:
    """Return the ends of the middle 95% of the draws."""
    ordered, outside = sorted(draws), math.floor(0.025 * len(draws))
    return ordered[outside], ordered[-1 - outside]
