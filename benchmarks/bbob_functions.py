"""A whole CMA-ES run on each BBOB function, beside modcma's C++ on ioh. Takes two minutes.

OPENBLAS_NUM_THREADS=1 uv run python benchmarks/bbob_functions.py [FUNCTION ...]
"""

import sys
import time

import ioh
import numpy as np
from modcma import c_maes

import simtune

DIMENSION, POPULATION, ITERATIONS = 30, 30, 140
INSTANCES, RUNS, PEER_RUNS = range(5), 100, 4
ROUNDS = 3
TARGETS = {1: 20, 17: 20, 21: 20}


def ours(function: int) -> float:
    """CPU seconds for each run, scaled to the full budget where a run converges before it."""
    config = simtune.CMAConfig(population=POPULATION, mirrored=True, orthogonal=True)
    start = time.process_time()
    table = simtune.benchmark(
        config,
        function,
        dimension=DIMENSION,
        instances=INSTANCES,
        runs=RUNS,
        iterations=ITERATIONS,
        threads=1,
    )
    return (time.process_time() - start) * POPULATION * ITERATIONS / table.evaluations.sum()


def peer(function: int) -> float:
    modules = c_maes.parameters.Modules()
    modules.mirrored = c_maes.options.Mirror.MIRRORED
    modules.orthogonal = True
    modules.bound_correction = c_maes.options.CorrectionMethod.SATURATE
    rng, seconds = np.random.default_rng(0), []
    for instance in INSTANCES:
        problem = ioh.get_problem(function, instance, DIMENSION)
        for _ in range(PEER_RUNS):
            settings = c_maes.parameters.Settings(
                DIMENSION,
                modules,
                lambda0=POPULATION,
                budget=POPULATION * (ITERATIONS + 1),  # it stops a generation short
                x0=rng.uniform(-5, 5, DIMENSION),
                lb=problem.bounds.lb.copy(),
                ub=problem.bounds.ub.copy(),
            )
            start = time.process_time()
            c_maes.ModularCMAES(c_maes.Parameters(settings)).run(problem)
            elapsed = time.process_time() - start
            seconds.append(elapsed * POPULATION * ITERATIONS / problem.state.evaluations)
            problem.reset()
    return float(np.mean(seconds))


def main() -> None:
    simtune.benchmark("default", 1, runs=1, iterations=1)  # compiles
    print(f"CPU ms per run, least of {ROUNDS} rounds\n     simtune  modcma  ratio  target")
    for function in map(int, sys.argv[1:] or range(1, 25)):
        own, other = 1e3 * np.min([(ours(function), peer(function)) for _ in range(ROUNDS)], axis=0)
        target = TARGETS.get(function, 10)
        print(f"f{function:<3}{own:8.2f}{other:8.1f}{other / own:7.1f}{target:8}", flush=True)


if __name__ == "__main__":
    main()
