"""Refines the numbers of a final's winner, on more instances than the search has seen.

Near the top, configurations differ by less than the noise of their scores, so picking the best
picks luck. The mean of the better ones, on new runs each time, lets that noise cancel instead.
"""

import numpy as np

from simtune_optimizer.arrays import Floats
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.plan import Plan
from simtune_optimizer.tuning.runs import Experiment, RunRequest, Sample
from simtune_optimizer.tuning.spaces import PaperSpace
from simtune_optimizer.tuning.variables import Real

PAIRS, PARENTS = 8, 5
STEPS = (0.12, 0.06)  # the first and the last, as shares of each range
TRIALS_PER_GENERATION = 250  # of the search, so that a small tuning stays small
SHARE_OF_FINAL = 1 / 6  # the runs that each candidate gets


def count_generations(plan: Plan) -> int:
    """Return how many generations the refinement has. It is 0 if the plan has no refinement."""
    return plan.trials // TRIALS_PER_GENERATION if plan.method == "nsga2" and plan.racing else 0


def refine(config: CMAConfig, budget: int, plan: Plan, after: Sample) -> Experiment[CMAConfig]:
    """Return `config` with its real numbers improved by an evolution strategy.

    The strategy takes mirrored steps, and scores them on the runs that follow `after`.
    """
    space, rng = PaperSpace(plan.seats), np.random.default_rng([plan.seed, budget])
    values = space.values(config)
    reals = [variable for variable in space.variables if isinstance(variable, Real)]

    def decode(point: Floats) -> CMAConfig:
        moved = {r.name: r.from_unit(unit) for r, unit in zip(reals, point.tolist(), strict=True)}
        return space.config({**values, **moved}, budget)

    mean = np.array([real.to_unit(values[real.name]) for real in reals])
    sample, size = after, plan.final.balanced(len(plan.final) * SHARE_OF_FINAL)
    for step in np.geomspace(*STEPS, count_generations(plan)):
        moves = step * rng.standard_normal((PAIRS, len(reals)))
        points = np.clip(mean + np.vstack([moves, -moves]), 0, 1)
        sample = sample.following(max(size, len(sample.instances)))
        outcomes = yield [RunRequest(decode(point), (budget,), sample) for point in points]
        utilities = [plan.ranking.scores(outcome[budget]).utility for outcome in outcomes]
        mean = points[np.argsort(utilities, kind="stable")[:PARENTS]].mean(axis=0)
    return decode(mean)
