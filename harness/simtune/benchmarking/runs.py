"""Runs on a reference, as arrays. Tuners call this; `benchmark` makes a table of it."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from simtune.benchmarking.arguments import distinct_wholes, finite, whole
from simtune.benchmarking.references import Reference
from simtune.core.errors import StudyError
from simtune.study.presets import resolve
from simtune_optimizer.batch import BatchResult, run_batch
from simtune_optimizer.config import CMAConfig


def run_seed(seed: int, instance: int, run: int) -> int:
    """Return the seed with which `CMAES` repeats one run of a benchmark."""
    digest = hashlib.blake2b(b"%d %d %d" % (seed, instance, run), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def run_pairs(
    config: CMAConfig | str | Path,
    reference: Reference,
    pairs: Sequence[tuple[int, int]],
    *,
    seed: int,
    iterations: int | None = None,
    evaluations: int | None = None,
    seats: int = 30,
    target: float | None = None,
    budgets: Iterable[int] = (),
    history: bool = False,
    threads: int | None = None,
) -> BatchResult:
    """Run CMA-ES once for each (instance, run number). Every value in the result is f − f_opt.

    A run depends on the seed and its own pair alone, so a race can add runs bit by bit and compare
    configurations on common random numbers. Pairs go fastest when sorted by instance.
    """
    seed = whole("seed", seed, least=0)
    seats = whole("seats", seats)
    if (iterations is None) == (evaluations is None):
        raise StudyError("give the budget as either iterations or evaluations")
    if evaluations is None:
        budget = rounds = whole("iterations", iterations)
    else:
        budget = whole("evaluations", evaluations)
        rounds = (budget + seats - 1) // seats  # rounded up
    return run_batch(
        reference.errors(np.array([instance for instance, _ in pairs])),
        reference.lower,
        reference.upper,
        resolve(config, dimension=reference.dimension, seats=seats, iterations=rounds),
        seeds=[run_seed(seed, instance, run) for instance, run in pairs],
        iterations=iterations,
        evaluations=evaluations,
        seats=seats,
        target=None if target is None else finite("target", target),
        budgets=distinct_wholes("budgets", budgets, 1, budget),
        history=history,
        threads=None if threads is None else whole("threads", threads),
    )
