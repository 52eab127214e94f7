"""How often an unseen BBOB instance, taken as the real problem, finds its own function.

OPENBLAS_NUM_THREADS=1 uv run python benchmarks/landscape_matching.py

The scaling was chosen on instances 5 to 12 and the design of seed 0. Neither is used here.
"""

import argparse
from typing import get_args

import numpy as np
from scipy.stats import qmc, t

from simtune.jobs.landscape.references import FUNCTIONS, INSTANCES, values_at
from simtune_optimizer.landscape.features import Design, standardised
from simtune_optimizer.landscape.matching import Scaling, compare

DESIGN_SEEDS = (101, 102, 103)
UNSEEN_PER_DESIGN = 4


def own_places(samples, dimension, seed):
    """By scaling: for each unseen instance, the place that each function gives itself."""
    x = 10 * qmc.Sobol(dimension, rng=seed).random(samples) - 5
    design = Design(x)

    def features(function, instances):
        return [design.features(standardised(y)) for y in values_at(x, function, instances)]

    references = [row for function in FUNCTIONS for row in features(function, INSTANCES)]
    unseen = [features(f, range(10 * seed, 10 * seed + UNSEEN_PER_DESIGN)) for f in FUNCTIONS]
    return {
        scaling: np.transpose(
            [
                [compare([row, *references], len(INSTANCES), scaling).places[own] for row in rows]
                for own, rows in enumerate(unseen)
            ]
        )
        for scaling in get_args(Scaling)
    }


def described(counts):
    margin = t.ppf(0.975, len(counts) - 1) * counts.std(ddof=1) / np.sqrt(len(counts))
    return f"{counts.mean():.1f} ± {margin:.1f} (worst {counts.min()})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, nargs="+", default=[256, 512, 2048])
    parser.add_argument("--dimension", type=int, default=30)
    arguments = parser.parse_args()
    print("Functions of 24, with 95% intervals. Target: 21 in the top three at 2,048 samples.")
    for samples in arguments.samples:
        designs = [own_places(samples, arguments.dimension, seed) for seed in DESIGN_SEEDS]
        for scaling in get_args(Scaling):
            places = np.concatenate([design[scaling] for design in designs])
            top_three, nearest = (described((places <= k).sum(axis=1)) for k in (3, 1))
            print(f"{samples} samples, {scaling}: top three {top_three}, nearest {nearest}")


if __name__ == "__main__":
    main()
