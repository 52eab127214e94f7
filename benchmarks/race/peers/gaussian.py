"""EGObox's Gaussian-process optimiser, asked for a batch within a trust region."""

import egobox
import numpy as np

from benchmarks.race.peers.regions import Region, simulate_design
from benchmarks.race.problem import Array
from benchmarks.race.trial import Trial

MOST_LIMITS = 11  # each costs a model, so any more are joined into their largest


def search(trial: Trial) -> None:
    _descend(trial, since=0)
    while True:
        _descend(trial, since=len(trial.points))


def _descend(trial: Trial, since: int) -> None:
    simulate_design(trial)
    region = Region(trial, since, radius=0.4, largest=0.8)  # TuRBO's
    while not region.has_collapsed:
        centre = trial.points[trial.best(since)]
        points, first = np.unique(trial.points[since:], axis=0, return_index=True)
        outputs = trial.without_failures(np.array(trial.outputs[since:])[first])
        nearest = np.argsort(np.linalg.norm(points - centre, axis=1))[: max(60, 4 * len(centre))]
        box = np.clip(centre[:, None] + [-region.radius, region.radius], 0, 1)
        trial.simulate(_suggest(trial, box, points[nearest], _compressed(outputs[nearest])))
        region.update()


def _compressed(outputs: Array) -> Array:
    """Tame outputs that span decades, keeping the order of the values and the limits' signs."""
    values, limits = outputs[:, 0] - outputs[:, 0].min(), outputs[:, 1:]
    limits = np.arcsinh(limits / (np.median(np.abs(limits), axis=0) + 1e-12))
    if limits.shape[1] > MOST_LIMITS:
        limits = limits.max(axis=1)
    # The margin is ten times EGObox's tolerance, so that what it takes for feasible is.
    return np.column_stack([np.log1p(values / (np.median(values) + 1e-12)), limits + 1e-3])


def _suggest(trial: Trial, box: Array, points: Array, outputs: Array) -> Array:
    seats, n = trial.problem.seats, trial.problem.parameters
    if not outputs[:, 0].any():  # nothing to model
        return trial.random.uniform(*box.T, (seats, n))
    optimiser = egobox.Egor(
        box,
        gp_config=egobox.GpConfig(
            corr_spec=egobox.CorrelationSpec.MATERN52,
            kpls_dim=3 if n > 12 else None,
            theta_n_start=0,
        ),
        n_cstr=outputs.shape[1] - 1,
        cstr_strategy=egobox.ConstraintStrategy.UTB,
        infill_n_start=2,
        infill_optimizer=egobox.InfillOptimizer.SLSQP,
        qei_config=egobox.QEiConfig(
            batch=seats, strategy=egobox.QEiStrategy.KBUB, optim_every=seats
        ),
        seed=int(trial.random.integers(2**31)),
    )
    return _spread_out(trial, box, optimiser.suggest(points, outputs))


def _spread_out(trial: Trial, box: Array, suggested: Array) -> Array:
    """Move each point that repeats another a little, as EGObox often fills a batch with one."""
    width, batch = box[:, 1] - box[:, 0], []
    for point in np.resize(suggested, (trial.problem.seats, len(box))):
        if np.abs((np.array(trial.points + batch) - point) / width).max(axis=1).min() < 1e-3:
            point = np.clip(point + 0.05 * width * trial.random.normal(size=len(box)), *box.T)
        batch.append(point)
    return np.array(batch)
