"""Tunes on f1, f17 and f21 by default, and sets each front against Table 2 of the paper.

    OPENBLAS_NUM_THREADS=1 uv run python benchmarks/tuning_front.py [--plain] [FUNCTION ...]

The comparison uses a seed and instances that no stage of the tuning has met. Tunings are kept
under runs/, so an interrupted one goes on, and its time then counts only the remainder.
"""

import argparse
import time

import numpy as np
from optuna.study import Study

import simtune
from simtune_optimizer.presets import PRESET_NAMES
from simtune_optimizer.tuning.ranking import Ranking
from simtune_optimizer.tuning.runs import Runs
from simtune_optimizer.tuning.verdicts import compare

SEED, INSTANCES, RUNS = 2023, range(1000, 1040), 100


class OptunaClock:
    """Adds up the CPU time of every `ask` and `tell`, which include the sampler's work."""

    def __init__(self):
        self.seconds = 0.0
        Study.ask, Study.tell = self.timed(Study.ask), self.timed(Study.tell)

    def timed(self, method):
        def call(*arguments, **options):
            began = time.thread_time()
            result = method(*arguments, **options)
            self.seconds += time.thread_time() - began
            return result

        return call


def fresh_runs(config, function, budget, threads):
    table = simtune.benchmark(
        config,
        function,
        instances=INSTANCES,
        runs=RUNS,
        iterations=budget,
        seed=SEED,
        threads=threads,
    ).sort_values(["run", "instance"])
    errors, spent = np.array([table.delta_f]), np.array([table.evaluations], float)
    return Runs(errors, spent, len(INSTANCES))


def paper_rows(function, budget):
    """Table 2 has no row for f21 at 100 iterations, so both neighbours stand in for it."""
    name = f"paper/f{function}-{budget}"
    return [name] if name in PRESET_NAMES else [f"paper/f{function}-{b}" for b in (80, 140)]


def with_interval(interval):
    return f"{interval.value.utility:.3g} ({interval.low.utility:.3g}-{interval.high.utility:.3g})"


def measure(function, plain, workers, clock):
    tuning = {"functions": [function], "dimension": 30, "racing": not plain}
    study = simtune.Study(tuning=tuning, pool={"workers": workers})
    cpu, wall, clock.seconds = time.process_time(), time.monotonic(), 0.0
    result = simtune.tune(study, f"runs/front-f{function}{'-plain' if plain else ''}")
    cpu, wall = (time.process_time() - cpu) / 60, (time.monotonic() - wall) / 60
    trials = result.study.tuning.trials
    target = "45 CPU-minutes; modcma's C++ needs about 720" if plain else "5 minutes on 2 cores"
    print(f"f{function}: {cpu:.1f} CPU-minutes, {wall:.1f} by the wall (target: {target})")
    print(f"{trials} trials; Optuna took {1000 * clock.seconds / trials:.1f} ms for each")

    ranking, verdicts = Ranking(), []
    print(f"{'iterations':>10}  {'tuned':30} {'Table 2':30} verdict")
    for budget, config in result.configs.items():
        rows = [fresh_runs(row, function, budget, workers) for row in paper_rows(function, budget)]
        own = fresh_runs(config, function, budget, workers)
        found = compare(own, min(rows, key=ranking.scores), ranking)
        verdicts.append(found.verdict)
        ours, theirs = with_interval(found.own), with_interval(found.rival)
        print(f"{budget:10}  {ours:30} {theirs:30} {found.verdict}")
    better, worse = verdicts.count("better"), verdicts.count("worse")
    print(f"better at {better} (target: 5 or more), worse at {worse} (target: 0)\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", type=int, nargs="*", default=[1, 17, 21])
    parser.add_argument("--plain", action="store_true", help="10,000 trials of 500 runs")
    parser.add_argument("--workers", type=int, help="default: all cores")
    options = parser.parse_args()
    simtune.benchmark("default", 1, runs=1, iterations=1)  # compile before any clock runs
    optuna_clock = OptunaClock()
    for number in options.functions:
        measure(number, options.plain, options.workers, optuna_clock)
