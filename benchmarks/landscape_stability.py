"""Do halves of one sample foretell how a ranking would fare on fresh samples?

OPENBLAS_NUM_THREADS=1 uv run python benchmarks/landscape_stability.py
"""

import numpy as np
from scipy.stats import qmc

from simtune.jobs.landscape.references import FUNCTIONS, INSTANCES, values_at
from simtune_optimizer.landscape.features import Design, standardised
from simtune_optimizer.landscape.matching import compare, halves

SAMPLES, DIMENSION = 512, 30
RESAMPLES, FRESH_DESIGNS = 20, 10
UNSEEN = range(2000, 2001)


def design_of(seed):
    return 10 * qmc.Sobol(DIMENSION, rng=seed).random(SAMPLES) - 5


def places_on(x):
    """The place of every function (columns), for an unseen instance of each (rows)."""
    design = Design(x)
    references, problems = (
        [design.features(standardised(y)) for f in FUNCTIONS for y in values_at(x, f, instances)]
        for instances in (INSTANCES, UNSEEN)
    )
    return np.array(
        [compare([row, *references], len(INSTANCES), "rank").places for row in problems]
    )


def main():
    x = design_of(200)
    in_top_three = places_on(x) <= 3
    on_halves = [places_on(x[half]) <= 3 for half in halves(SAMPLES, RESAMPLES, seed=0)]
    on_fresh = [places_on(design_of(201 + k)) <= 3 for k in range(FRESH_DESIGNS)]
    foretold, found = (np.mean(each, axis=0)[in_top_three] for each in (on_halves, on_fresh))
    print("Functions in a top three, and how often they are there again:")
    for low, high in ((0, 0.5), (0.5, 0.8), (0.8, np.inf)):
        group = (low <= foretold) & (foretold < high)
        print(
            f"{group.sum()} with a share from {low:.0%}: {foretold[group].mean():.0%} on halves, "
            f"{found[group].mean():.0%} on fresh samples"
        )


if __name__ == "__main__":
    main()
