"""Small objectives and drivers for the optimizer's tests."""

import numpy as np

from simtune_optimizer.cmaes import CMAES
from simtune_optimizer.config import CMAConfig


def sphere(x):
    return ((x - 1.0) ** 2).sum(axis=1)


def ellipsoid(x):
    return ((x - 1.0) ** 2 * np.logspace(0, 6, x.shape[1])).sum(axis=1)


def rastrigin(x):
    return (x**2 + 10 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)


def box(n):
    return np.full(n, -5.0), np.full(n, 5.0)


def search(n, *, iterations=100, seats=30, seed=1, x0=None, **settings):
    config = CMAConfig(**settings)
    return CMAES(*box(n), config, iterations=iterations, seats=seats, seed=seed, x0=x0)


def finish(es, objective):
    """Run to the end and return each iteration's points."""
    asked = []
    while not es.done:
        asked.append(es.ask())
        es.tell(objective(asked[-1]))
    return asked


def first_steps(n, **settings):
    """The first generation's z, seen through a step size too small to meet the bounds."""
    es = search(n, x0=np.zeros(n), sigma0=1e-3, **settings)
    return es.ask() / 1e-2


def same_state(a, b):
    return a.keys() == b.keys() and all(np.array_equal(a[name], b[name]) for name in a)
