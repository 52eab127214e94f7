"""DYCORS: pySOT's cubic surrogate and candidate rule, in a loop that fills the seats."""

import itertools
import math
from types import SimpleNamespace

import numpy as np
from pySOT.auxiliary_problems import candidate_dycors
from pySOT.surrogate import RBFInterpolant, median_capping
from scipy.interpolate import RBFInterpolator

from benchmarks.race.peers.regions import Region, simulate_design
from benchmarks.race.problem import Array
from benchmarks.race.trial import Trial

WEIGHTS = (0.3, 0.5, 0.8, 0.95)  # pySOT's own
MOST_CANDIDATES = 2000  # pySOT's 100 n would take minutes a run at 100 parameters


class Surrogate:
    """Predicts the value, and ranks candidates that seem to break a limit behind all others."""

    def __init__(self, dimension: int) -> None:
        bounds = np.zeros(dimension), np.ones(dimension)
        self.value = RBFInterpolant(dimension, *bounds, output_transformation=median_capping)
        self.limits: RBFInterpolator | None = None

    def fit(self, points: Array, outputs: Array) -> None:
        known = self.value.num_pts
        self.value.add_points(points[known:], outputs[known:, 0])
        if outputs.shape[1] > 1:
            limits = outputs[:, 1:] / (np.median(np.abs(outputs[:, 1:]), axis=0) + 1e-12)
            self.limits = RBFInterpolator(
                points, np.arcsinh(limits), kernel="cubic", smoothing=1e-9
            )

    def predict(self, candidates: Array) -> Array:
        values = self.value.predict(candidates)
        if self.limits is None:
            return values
        excess = np.maximum(self.limits(candidates), 0).sum(axis=1, keepdims=True)
        if excess.all():
            return excess
        # So far behind that no distance from the known points makes up for it.
        spread = np.ptp(values[excess == 0]) + 1e-12
        behind = values[excess == 0].max() + spread * (3 + excess / (excess.max() + 1e-12))
        return np.where(excess == 0, values, behind)


def search(trial: Trial) -> None:
    np.random.seed(trial.seed)  # noqa: NPY002 (pySOT draws from the global generator)
    _descend(trial, since=0)
    while True:
        _descend(trial, since=len(trial.points))


def _descend(trial: Trial, since: int) -> None:
    problem, n = trial.problem, trial.problem.parameters
    box = SimpleNamespace(dim=n, lb=np.zeros(n), ub=np.ones(n), int_var=np.array([], int))
    simulate_design(trial)
    designed = len(trial.points)
    budget = max(2, 1 + problem.seats * problem.iterations - designed)
    region = Region(trial, since, radius=0.2, largest=0.2)
    surrogate, weights = Surrogate(n), itertools.cycle(WEIGHTS)
    while not region.has_collapsed:
        points = np.array(trial.points[since:])
        outputs = trial.without_failures(np.array(trial.outputs[since:]))
        surrogate.fit(points, outputs)
        progress = math.log(len(trial.points) - designed + 1) / math.log(budget)
        chosen = candidate_dycors(
            num_pts=problem.seats,
            opt_prob=box,
            surrogate=surrogate,
            X=points,
            fX=outputs[:, :1],
            weights=list(itertools.islice(weights, problem.seats)),
            prob_perturb=max(min(20 / n, 1) * (1 - progress), 1 / n),
            sampling_radius=region.radius,
            num_cand=min(100 * n, MOST_CANDIDATES),
            xbest=trial.points[trial.best(since)],
        )
        trial.simulate(chosen)
        region.update()
