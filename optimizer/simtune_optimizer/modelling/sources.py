"""The kinds of candidate, and the share of the seats that each has earned."""

from enum import IntEnum

import numpy as np

from simtune_optimizer.arrays import Floats, Indices
from simtune_optimizer.stateful import Stateful


class Source(IntEnum):
    """Where a candidate comes from."""

    OPTIMUM = 0  # the lowest point of the objective's model, or of a function drawn from it
    STEP = 1  # the most promising of many random steps within the region
    JUMP = 2  # the same, of long steps in a parameter or two
    ELSEWHERE = 3  # the first design, or another search


FIRST_SHARES = (0.35, 0.47, 0.18)  # of the first three sources
NOISY_SHARES = (0.3, 0.6, 0.1)  # they stay, since under noise a gain may be luck
EARNED = 0.55  # the part of the seats that goes by results
MEMORY = 0.75  # for as many results as there are parameters


class Earnings(Stateful):
    """Keeps each source's recent gains, and the seats that they have cost."""

    PREFIX = "earnings_"
    STORED = ("gains", "seats")

    def __init__(self) -> None:
        self.gains, self.seats = np.zeros(len(FIRST_SHARES)), np.zeros(len(FIRST_SHARES))

    def add(self, sources: Indices, gains: Floats, weight: float) -> None:
        """Credit each source with the largest gain among its candidates."""
        for source in range(len(FIRST_SHARES)):
            own = gains[sources == source]
            self.gains[source] = MEMORY**weight * self.gains[source] + own.max(initial=0)
            self.seats[source] = MEMORY**weight * self.seats[source] + len(own)

    def shares(self) -> Floats:
        """Return each source's share of the seats."""
        first = np.array(FIRST_SHARES)
        earned = np.sqrt(self.gains / (self.seats + 1))  # the root keeps one large gain from ruling
        if not earned.any():
            return first
        shares: Floats = (1 - EARNED) * first + EARNED * earned / earned.sum()
        return shares
