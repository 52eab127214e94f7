"""Tunes the laws of the `auto` preset, starting from the present ones, and prints their table.

    uv run python benchmarks/tune_auto.py [--pairs 3000] [--seed 0]

It is a stochastic gradient descent (Spall's SPSA). Each step draws a problem, shifts every setting
up or down at random, and compares one run with a run under the opposite shifts. The problems are
MA-BBOB blends and BBOB functions of instances 10 to 99, some noisy, some started near the optimum.
"""

import argparse
import math
from typing import NamedTuple

import numpy as np

import simtune
from simtune_optimizer.auto import LAWS, SIZES, auto, log_sizes

SHIFT, FIRST_RATE, LAST_RATE = 0.4, 0.04, 0.012
CLEAR_LEAD = 0.3  # in decades; a larger one counts little more, so that no function decides alone
FLOOR = 1e-8


class Problem(NamedTuple):
    function: object
    seats: int
    iterations: int
    noise: float
    start: np.ndarray


def draw_problem(rng):
    """Draw a problem. Half have 30 parameters and 30 seats, the rest any size of `SIZES`."""
    sizes = [round(math.exp(rng.uniform(math.log(low), math.log(high)))) for low, _, high in SIZES]
    if rng.random() < 0.5:
        sizes = [30, 30, int(rng.choice([20, 27, 40, 70, 70]))]
    dimension, seats, iterations = sizes
    kind = "blend" if rng.random() < 1 / 3 else int(rng.integers(1, 25))
    function = simtune.bbob(kind, int(rng.integers(10, 100)), dimension)
    start = rng.uniform(-5, 5, dimension)
    if rng.random() < 0.25:  # like a calibration that is in use today
        start = np.clip(function.x_opt + rng.normal(0, 1.5, dimension), -5, 5)
    return Problem(function, seats, iterations, 0.1 if rng.random() < 0.1 else 0.0, start)


def score(laws, problem, seed):
    """Return the decades of error at the point that looked best, less a bonus for ending early."""
    f, seats, iterations, noise, start = problem
    config = auto(f.dimension, seats, iterations, dict(zip(LAWS, laws, strict=True)))
    es = simtune.CMAES(
        f.lower, f.upper, config, iterations=iterations, seats=seats, x0=start, seed=seed
    )
    rng = np.random.default_rng(seed)
    while not es.done and es.best.value > FLOOR:
        errors = f(es.ask()) - f.optimum
        es.tell(errors * np.exp(noise * rng.standard_normal(len(errors))))
    saved = 1 - es.iteration / iterations
    return math.log10(max(f(es.best.x) - f.optimum, FLOOR)) - saved


def tune(pairs, rng):
    laws = np.array(list(LAWS.values()))
    average = laws.copy()
    for pair in range(pairs):
        problem = draw_problem(rng)
        shifts = np.zeros_like(laws)
        shifts[:, 0] = rng.choice([-1, 1], len(laws))
        up, down = (score(laws + sign * SHIFT * shifts, problem, pair) for sign in (1, -1))
        sizes = np.array([1, *log_sizes(problem.function.dimension, *problem[1:3])])
        rate = FIRST_RATE + (LAST_RATE - FIRST_RATE) * pair / pairs
        step = np.outer(shifts[:, 0], sizes) / np.linalg.norm(sizes)
        laws -= rate * math.tanh((up - down) / CLEAR_LEAD) * step
        average += min(5 / pairs, 1) * (laws - average)
    return average


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    tuned = tune(options.pairs, np.random.default_rng(options.seed))
    for name, law in zip(LAWS, tuned, strict=True):
        print(f'    "{name}": ({", ".join(f"{number:.2f}" for number in law)}),')
