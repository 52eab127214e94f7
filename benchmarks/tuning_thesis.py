"""Times the thesis's experiment, and counts the problems on which each method beats the GA.

OPENBLAS_NUM_THREADS=1 uv run python benchmarks/tuning_thesis.py [--quick] [--workers N]
"""

import argparse
import time

import numpy as np

import simtune

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--workers", type=int, help="default: all cores")
    options = parser.parse_args()
    simtune.benchmark("default", 1, runs=1, iterations=1)  # compile before any clock runs

    cpu, wall = time.process_time(), time.monotonic()
    overrides = {"pool.workers": options.workers}
    result = simtune.reproduce_thesis(quick=options.quick, overrides=overrides)
    cpu, wall = (time.process_time() - cpu) / 60, (time.monotonic() - wall) / 60

    print(result.summary())
    print("Target: a method that beats the GA on more than 36 of 72.")
    erts = result.table.pivot(index=["function", "dimension"], columns="method", values="ert")
    erts = erts[np.isfinite(erts).all(axis=1)]
    ratios = np.exp(np.log(erts.div(erts.ga, axis=0)).mean()).round(2).to_dict()
    print(f"ERT over the GA's, geometric mean of the {len(erts)} that all solve: {ratios}")
    target = 2 if options.quick else 30
    print(f"{cpu:.1f} CPU-minutes, {wall:.1f} by the wall (target: {target} minutes on 2 cores)")
