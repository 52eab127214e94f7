"""The presets of Thomaser et al. (2023) on our CMA-ES, beside the one that the paper used.

    uv run python benchmarks/paper_presets.py [--seed 0]

Utility is the paper's Eq. 12: 30 dimensions, instances 0-4, 100 runs on each; lower is better.
"""

import argparse
import sys

import numpy as np

from simtune_models import bbob
from simtune_optimizer.batch import Compiled, run_batch
from simtune_optimizer.measures import utility

# Function, iterations, then utility and bootstrap standard error of the default and the tuned row,
# measured with modcma 0.0.2.8.4 and ioh 0.4.2 from uniform starts.
_MEASURED = [
    (1, 10, (111, 1), (10.0, 0.2)),
    (1, 40, (9.47, 0.14), (1.03e-3, 4e-5)),
    (1, 140, (3.68e-4, 9e-6), (0, 0)),
    (17, 10, (11.6, 0.1), (6.57, 0.06)),
    (17, 40, (3.87, 0.04), (0.713, 0.022)),
    (17, 140, (0.105, 0.002), (0.0082, 0.0008)),
    (21, 10, (75.7, 0.5), (42.8, 1.0)),
    (21, 40, (25.9, 1.2), (11.7, 0.6)),
    (21, 140, (20.0, 0.9), (8.47, 0.37)),
]
REFERENCE = {
    (function, iterations): {"paper/default": default, f"paper/f{function}-{iterations}": tuned}
    for function, iterations, default, tuned in _MEASURED
}


def measured_utility(name: str, function: int, iterations: int, seed: int = 0) -> float:
    instances = np.repeat(np.arange(5), 100)
    objective = Compiled(lambda runs: bbob.batch(function, 30, instances[runs]))
    seeds = seed * instances.size + np.arange(instances.size)
    result = run_batch(objective, [-5] * 30, [5] * 30, name, seeds=seeds, iterations=iterations)
    return utility(result.best_value, instances)


def agrees(ours: float, reference: float, error: float) -> bool:
    """Say whether two utilities agree within four standard errors, 15% or the rounding floor."""
    return abs(ours - reference) <= max(4 * error, 0.15 * reference, 1e-12)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    print(f"{'function':>8} {'iterations':>10}  {'preset':<14} {'ours':>9}  modcma 0.0.2.8.4")
    misses = 0
    for (function, iterations), rows in REFERENCE.items():
        for name, (reference, error) in rows.items():
            ours = measured_utility(name, function, iterations, seed)
            good = agrees(ours, reference, error)
            misses += not good
            print(
                f"{function:>8} {iterations:>10}  {name:<14} {ours:>9.3g}  "
                f"{f'{reference:g} ± {error:g}':<18} {'ok' if good else 'MISS'}"
            )
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
