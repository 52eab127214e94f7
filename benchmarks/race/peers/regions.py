"""What the two surrogate peers share: a first design, and a region that grows and shrinks."""

import math

from scipy.stats import qmc

from benchmarks.race.trial import Trial


def simulate_design(trial: Trial) -> None:
    """Simulate a Latin hypercube in whole iterations.

    It has the usual 2 (n + 1) points, or n + 1 where that would take over a fifth of the budget.
    """
    problem = trial.problem
    size = 2 * (problem.parameters + 1)
    if size > problem.seats * problem.iterations / 5:
        size //= 2
    size = problem.seats * math.ceil(size / problem.seats)
    trial.simulate(qmc.LatinHypercube(problem.parameters, rng=trial.random).random(size))


class Region:
    """A radius by the rule that DYCORS and TuRBO share.

    It doubles after three good iterations in a row, and halves after max(n, 4) simulations in vain.
    """

    def __init__(self, trial: Trial, since: int, radius: float, largest: float) -> None:
        self.trial, self.since = trial, since
        self.radius, self.smallest, self.largest = radius, radius / 64, largest
        self.patience = math.ceil(max(trial.problem.parameters, 4) / trial.problem.seats)
        self.streak = 0
        self.record = trial.scores[trial.best(since)]

    @property
    def has_collapsed(self) -> bool:
        return self.radius <= self.smallest

    def update(self) -> None:
        """Adapt the radius to the iteration that has just ended."""
        best, old = self.trial.scores[self.trial.best(self.since)], self.record
        if best < (old.excess, old.value - 1e-3 * abs(old.value)):
            self.record, self.streak = best, max(self.streak, 0) + 1
        else:
            self.streak = min(self.streak, 0) - 1
        if self.streak == 3:
            self.radius, self.streak = min(2 * self.radius, self.largest), 0
        elif self.streak == -self.patience:
            self.radius, self.streak = self.radius / 2, 0
