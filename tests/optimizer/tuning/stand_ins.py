"""Drives a search on a formula in place of real runs, so that its best answer is known."""

import numpy as np

from simtune_optimizer.tuning.plan import Plan
from simtune_optimizer.tuning.ranking import Ranking
from simtune_optimizer.tuning.runs import Runs, Sample


def plan(**changes):
    settings = {
        "method": "nsga2",
        "dimension": 10,
        "seats": 30,
        "budgets": (10, 40),
        "trials": 120,
        "racing": True,
        "wide": True,
        "ranking": Ranking(),
        "seed": 1,
        "search": Sample.of(range(2), 64),
        "final": Sample.of(range(2, 12), 16),
        "validation": Sample.of(range(12, 22), 16),
    }
    return Plan(**settings | changes)


def drive(search, error=None):
    """Returns the result and all requests. `error(config, budget, sample)` is each run's."""
    asked = []
    try:
        requests = next(search)
        while True:
            asked += requests
            requests = search.send([_outcome(request, error) for request in requests])
    except StopIteration as end:
        return end.value, asked


def _outcome(request, error):
    sample, ones = request.sample, np.ones((1, len(request.sample)))
    return {
        budget: Runs(ones * error(request.config, budget, sample), ones, len(sample.instances))
        for budget in request.budgets
    }
