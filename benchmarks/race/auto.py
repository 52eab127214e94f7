"""One run of simtune's `auto`, through the public API alone."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.race.problem import Array, Problem
from benchmarks.race.scoring import Curve, best_so_far, score_of
from benchmarks.race.trial import noisy_curve


def plans(problem: Problem) -> list[int]:
    """List the budgets to run: all, half and, under limits, a third of the iterations.

    `auto` plans for its budget, so a shorter run is not the beginning of a longer one.
    """
    return [problem.iterations // share for share in ((1, 2, 3) if problem.limits else (1, 2))]


def study_of(
    problem: Problem, seed: int, iterations: int, *, is_release: bool = False
) -> tuple[Any, list[Array]]:
    """Return a study of the problem, and the list to which it adds each simulated point."""
    import simtune  # late, so that the caller can put a release on the path first

    start, noise = problem.start(seed), np.random.default_rng([seed, 2])
    names = [f"x{i}" for i in range(problem.parameters)]
    outputs = ["value", *(f"limit{i}" for i in range(problem.limits))]
    simulated: list[Array] = []

    def simulate(parameters: dict[str, float]) -> dict[str, float]:
        simulated.append(np.array([parameters[name] for name in names]))
        return dict(zip(outputs, problem.observe(simulated[-1], noise).tolist(), strict=True))

    simulator = {"kind": "python", "function": simulate, "noisy": problem.is_noisy}
    study = simtune.Study(
        seed=seed,
        simulator=simulator if is_release else simulator | {"ignore": ["*"]},
        parameters={
            name: {"lower": 0, "upper": 1, "default": default}
            for name, default in zip(names, start.tolist(), strict=True)
        },
        objective={"output": "value"},
        constraints={name: {"output": name, "at_most": 0} for name in outputs[1:]},
        optimizer={"preset": "auto", "iterations": iterations, "keep_going": True},
        pool={"seats": problem.seats, "backend": "inline", "licence": ""},
        report=False,
    )
    return study, simulated


def run_auto(problem: Problem, seed: int, iterations: int, *, is_release: bool = False) -> Curve:
    """Run a study of the problem, and return its curve."""
    import simtune

    study, simulated = study_of(problem, seed, iterations, is_release=is_release)
    with tempfile.TemporaryDirectory() as folder:
        result = simtune.run(study, out=Path(folder, "run"), progress=False)
        table = result.evaluations
    if len(simulated) > 1 + iterations * problem.seats:
        raise RuntimeError(f"auto overspent on {problem.name}: {len(simulated)} simulations.")
    if problem.is_noisy:
        choice = np.array([result.best.parameters[name] for name in study.parameters])
        return noisy_curve(problem, problem.start(seed), choice, iterations)
    rows = table[["objective", *(f"y.{name}" for name in study.constraints)]].to_numpy(float)
    return best_so_far(zip(table["iteration"].tolist(), map(score_of, rows), strict=True))
