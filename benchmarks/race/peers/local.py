"""SciPy's local methods, SLSQP and COBYQA, restarted until the iterations are spent."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, NonlinearConstraint, minimize

from benchmarks.race.problem import Array
from benchmarks.race.trial import Trial

MARGIN = 1e-4  # of a range, inside each limit: SLSQP would else arrive from the wrong side


class Differences:
    """Outputs and slopes at a point. The seats beside a new point already measure its slopes."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.step = 0.05 if trial.problem.kind in ("noisy", "flat") else 1e-6
        self.known: dict[bytes, list[Array]] = {}  # a point's outputs, then its neighbours'

    def outputs(self, x: Array) -> Array:
        if x.tobytes() not in self.known:
            self._simulate_more(x)
        return self.trial.without_failures(self.known[x.tobytes()][0])

    def slopes(self, x: Array) -> Array:
        while len(self.known.get(x.tobytes(), [])) <= len(x):
            self._simulate_more(x)
        here, *around = self.known[x.tobytes()]
        slopes = np.nan_to_num((np.array(around) - here).T / self._steps(x))
        return np.ascontiguousarray(slopes)

    def _steps(self, x: Array) -> Array:
        return np.where(x + self.step <= 1, self.step, -self.step)

    def _simulate_more(self, x: Array) -> None:
        known = self.known.setdefault(x.tobytes(), [])
        wanted = [x, *(x + np.diag(self._steps(x)))][len(known) :]
        known.extend(self.trial.simulate(wanted[: self.trial.problem.seats]))


def slsqp(trial: Trial) -> None:
    differences = Differences(trial)

    def descend(start: Array) -> None:
        # Scaled so that the first step is half of each range, and each limit is a distance.
        scales = np.linalg.norm(differences.slopes(start), axis=1)
        scales[scales == 0] = 1
        scales[0] *= 2 / np.sqrt(len(start))
        limits = {
            "type": "ineq",
            "fun": lambda x: -differences.outputs(x)[1:] / scales[1:] - MARGIN,
            "jac": lambda x: -differences.slopes(x)[1:] / scales[1:, None],
        }
        minimize(
            lambda x: differences.outputs(x)[0] / scales[0],
            start,
            jac=lambda x: differences.slopes(x)[0] / scales[0],
            method="SLSQP",
            bounds=Bounds(0, 1),
            constraints=[limits] if trial.problem.limits else [],
            options={"maxiter": 1000, "ftol": 1e-8},
        )

    _restart(trial, descend)


def cobyqa(trial: Trial) -> None:
    def descend(start: Array) -> None:
        known = {trial.start.tobytes(): trial.outputs[0]}
        design_ends = len(trial.points) + 2 * len(start) + 1
        trial.simulate([])  # the start of a descent may depend on all before it

        def outputs(x: Array) -> Array:
            if x.tobytes() not in known:
                in_design = len(trial.points) < design_ends - (start is trial.start)
                known[x.tobytes()] = (
                    trial.simulate_alongside(x) if in_design else trial.simulate([x])[0]
                )
            return trial.without_failures(known[x.tobytes()])

        limits = NonlinearConstraint(lambda x: outputs(x)[1:] / sizes, -np.inf, -MARGIN)
        minimize(
            lambda x: outputs(x)[0],
            start,
            method="COBYQA",
            bounds=Bounds(0, 1),
            constraints=[limits] if trial.problem.limits else [],
            options={"initial_tr_radius": 0.1, "final_tr_radius": 1e-5},
        )

    sizes = np.abs(trial.outputs[0][1:]) + 1e-3
    _restart(trial, descend)


def _restart(trial: Trial, descend: Callable[[Array], None]) -> None:
    """Descend again from the best point while that gains 1%, and else from a random one."""
    start = trial.start
    while True:
        before = trial.scores[trial.best()]
        descend(start)
        if trial.scores[trial.best()] < (before.excess, before.value - 0.01 * abs(before.value)):
            start = trial.points[trial.best()]
        else:
            start = trial.random.uniform(0.1, 0.9, len(start))
