"""The `auto` preset beside the paper's Table 2 and pycma, on problems that it was not tuned on.

    uv run python -m benchmarks.auto_preset [table2] [study] [braking] [pycma] [parts] [thinking]

BBOB errors are floored at 1e-8. A ratio is the geometric mean, over the 24 functions, of the ratios
of median errors; its 95% interval is a bootstrap over the instances, which are from 1,001 on.
"""

import os

from benchmarks.auto_sweep import search

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before numpy loads: one core for the peer too

import argparse
import dataclasses
import math
import time

import cma
import numpy as np

import simtune
from simtune_models.braking.model import StopCutOff, simulate
from simtune_optimizer.comparison import estimate
from simtune_optimizer.presets import PRESET_NAMES

FUNCTIONS, FIRST_INSTANCE, SEED, FLOOR = range(1, 25), 1001, 2027, 1e-8
ROWS = [name for name in PRESET_NAMES if name.startswith("paper/f")]


def log_errors(config, runs, **sizes):
    """(functions, instances), with one run on each."""
    instances = range(FIRST_INSTANCE, FIRST_INSTANCE + runs)
    tables = [
        simtune.benchmark(config, f, instances=instances, runs=1, seed=SEED, **sizes)
        for f in FUNCTIONS
    ]
    return np.log10(np.maximum([table.delta_f for table in tables], FLOOR))


def leads(ours, theirs):
    return np.median(theirs, axis=1) - np.median(ours, axis=1)


def wins(ours, theirs):
    return int((leads(ours, theirs) >= 0).sum())


def verdict(ours, theirs):
    picks = np.random.default_rng(0).integers(ours.shape[1], size=(1000, ours.shape[1]))
    again = np.array([leads(ours[:, pick], theirs[:, pick]) for pick in picks])
    low, high = 10 ** np.quantile(again.mean(axis=1), [0.025, 0.975])
    fewest, most = np.quantile((again >= 0).sum(axis=1), [0.025, 0.975])
    return (
        f"error {10 ** leads(ours, theirs).mean():.2f}x smaller ({low:.2f}-{high:.2f}), "
        f"as good on {wins(ours, theirs)} of 24 ({fewest:.0f}-{most:.0f})"
    )


def table2():
    """30 parameters, 30 seats, 30 instances. Targets: 1x or more, and 13 or more."""
    for budget, shorter in ((140, [70]), (40, [27, 20])):
        rows = {name: log_errors(name, 30, iterations=budget) for name in ROWS}
        best = min(rows, key=lambda name: np.median(rows[name], axis=1).mean())
        medians = np.array([np.median(errors, axis=1) for errors in rows.values()])
        for iterations in shorter:
            ours = log_errors("auto", 30, iterations=iterations)
            hardest = min(rows, key=lambda name: wins(ours, rows[name]))
            print(f"  auto at {iterations} against all {len(rows)} rows at {budget}")
            print(f"    the best in the mean, {best}: {verdict(ours, rows[best])}")
            print(f"    the most often better, {hardest}: {verdict(ours, rows[hardest])}")
            each = np.array(list(rows.values()))[medians.argmin(axis=0), range(24)]
            print(f"    each function's own best row: {verdict(ours, each)}")
            gains = (f"f{f} {lead:+.2f}" for f, lead in enumerate(leads(ours, rows[best]), 1))
            print(f"    decades gained on {best}: {', '.join(gains)}", flush=True)


def study():
    """A study's `auto`, with its models: 70 iterations, 5 instances, from random starts."""

    def log_error(f, seed):
        start = np.random.default_rng(seed).uniform(-4, 4, 30)
        results = search(box_study(start, 5, 70), lambda x: {"f": float(f(x[None])[0])}, seed)
        return math.log10(max(min(each.objective for each in results) - f.optimum, FLOOR))

    instances = range(FIRST_INSTANCE, FIRST_INSTANCE + 5)
    ours = np.array([[log_error(simtune.bbob(f, i, 30), i) for i in instances] for f in FUNCTIONS])
    for name, iterations in (("paper/f21-60", 140), ("paper/f17-140", 140), ("auto", 70)):
        theirs = log_errors(name, 5, iterations=iterations)
        print(f"  against the CMA-ES {name} at {iterations}: {verdict(ours, theirs)}")
    print("  decades gained on the last:", np.round(leads(ours, theirs), 1), flush=True)


def box_study(start, reach, iterations, limits=0):
    """A study on 30 seats, with bounds at ±`reach` and the limited outputs g0, g1 and so on."""
    return simtune.Study(
        simulator={"kind": "python", "function": "model.py:simulate"},
        parameters={
            f"x{i}": {"lower": -reach, "upper": reach, "default": x}
            for i, x in enumerate(start.tolist())
        },
        objective={"output": "f"},
        constraints={f"g{i}": {"output": f"g{i}", "at_most": 0} for i in range(limits)},
        optimizer={"iterations": iterations},
    )


def braking_run(preset, iterations, seed):
    """The best distance found on the ten roads searched, and that calibration's on 100 others."""
    study = simtune.Study(
        simulator={"kind": "braking"},
        optimizer={"preset": preset, "iterations": iterations},
        validation={"iterations": 0},
    )

    def outputs(x, roads=range(10)):
        try:
            return {
                "f": simulate(dict(zip(study.parameters, x, strict=True)), "dry", roads)["distance"]
            }
        except StopCutOff:
            return None

    best = min(search(study, outputs, seed), key=lambda each: each.objective or math.inf)
    return best.objective, outputs(best.parameters.values(), range(1000, 1100))["f"]


def braking():
    """The braking model from its default calibration, 15 seeds. Target: match paper/default."""

    def runs(preset, iterations):
        return np.array([braking_run(preset, iterations, SEED + run) for run in range(15)]).T

    def shown(samples):
        found = estimate(samples)
        return f"{found.mean:.3f} ({found.low:.3f} to {found.high:.3f})"

    ours = runs("auto", 70)
    print(f"  auto at 70: {shown(ours[0])} m; on other roads {shown(ours[1])} m", flush=True)
    for name in ("paper/default", "paper/f1-140", "paper/f17-140", "paper/f21-140"):
        theirs = runs(name, 140)
        lead = theirs - ours
        print(f"  {name} at 140: {shown(theirs[0])} m; on other roads {shown(theirs[1])} m")
        print(f"    auto is shorter by {shown(lead[0])} m; there by {shown(lead[1])} m", flush=True)


def pycma():
    """40 iterations, 15 instances, the same starts and population. Target: above 1x."""

    def both(f, seats, seed):
        start = np.random.default_rng(seed).uniform(-4, 4, f.dimension)
        es = simtune.CMAES(f.lower, f.upper, iterations=40, seats=seats, x0=start, seed=seed)
        options = {"popsize": seats, "bounds": [-5, 5], "seed": seed, "verbose": -9}
        peer = cma.CMAEvolutionStrategy(start, 2, options)
        while not es.done:
            es.tell(f(es.ask()))
            x = peer.ask()
            peer.tell(x, f(x).tolist())
        return es.best.value - f.optimum, peer.result.fbest - f.optimum

    instances = range(FIRST_INSTANCE, FIRST_INSTANCE + 15)
    for n in (5, 10, 30, 60):
        for seats in (4, 8, 30):
            errors = [[both(simtune.bbob(f, i, n), seats, i) for i in instances] for f in FUNCTIONS]
            ours, theirs = np.log10(np.maximum(errors, FLOOR)).transpose(2, 0, 1)
            print(f"  {n} parameters, {seats} seats: {verdict(ours, theirs)}", flush=True)


def parts():
    """What each part of auto is worth: auto against itself without it, 15 instances."""
    without = {
        "the model's step": {"model_step": 0},
        "the model's shape": {"model_shape": 0},
        "complementary sampling": {"complementary": False},
        "settling": {"settle": 0},
        "the finish": {"finish": 0},
    }
    for n, iterations, changes in ((30, 27, without), (5, 140, {"restarts": {"restart": "none"}})):
        config = simtune.preset("auto", dimension=n, iterations=iterations)
        whole = log_errors(config, 15, dimension=n, iterations=iterations)
        for part, change in changes.items():
            less = dataclasses.replace(config, **change)
            found = verdict(whole, log_errors(less, 15, dimension=n, iterations=iterations))
            print(f"  {part}, {n} parameters, {iterations} iterations: {found}", flush=True)


def thinking():
    """The slowest iteration's CPU time. Targets: 1 s at 30 parameters, and 10 s at 120."""
    simtune.benchmark("auto", 1, runs=1, instances=[1], iterations=3)  # compiles
    for n, limits, iterations in ((30, 0, 140), (30, 30, 140), (120, 0, 140), (120, 60, 40)):
        times, normals = [], np.random.default_rng(n).normal(size=(limits, n))

        def outputs(x, times=times, normals=normals):
            times.append(time.process_time())
            excesses = {f"g{i}": g for i, g in enumerate(normals @ np.sin(x) - 1)}
            return {"f": float(np.sum(np.abs(x - 1) ** 1.5 * np.arange(1, len(x) + 1)))} | excesses

        search(box_study(np.zeros(n), 2, iterations, limits), outputs, SEED)
        print(f"  {n} parameters, {limits} limits: {np.diff(times).max():.2f} s", flush=True)


if __name__ == "__main__":
    known = {part.__name__: part for part in (table2, study, braking, pycma, parts, thinking)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(known))
    for name in parser.parse_args().parts or known:
        print(known[name].__doc__)
        known[name]()
