"""Simulations of a warm start's folder that need not be paid for again."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

from simtune.core.records import Evaluation, Measurement, Request, request_for
from simtune.runtime.freezing import model_changes
from simtune.runtime.job import Job
from simtune.store.entries import (
    ACCEPTED_CHANGES,
)
from simtune.store.store import Store, read_store
from simtune.study.identity import changed_settings
from simtune.study.study import Study

log = logging.getLogger(__name__)


def inherit(job: Job, folder: Path) -> None:
    """Take over what the same model has returned in the same scenarios."""
    study, ours = job.study, job.store.simulations
    with read_store(folder) as store:
        earlier = store.study()
        if not _is_same_model(job, earlier, store):
            return
        inputs = {name: scenario.inputs for name, scenario in study.scenarios.items()}
        same = [None, *(n for n, s in earlier.scenarios.items() if s.inputs == inputs.get(n))]
        limited = [each.output or "" for each in study.output_constraints.values()]
        for evaluation in store.evaluations(run=None):
            for request, measurement in _measurements(store, evaluation):
                values = (measurement["outputs"].get(name, math.nan) for name in limited)
                if request["scenario"] in same and all(map(math.isfinite, values)):
                    ours.inherit(request, measurement)


def drop_reusable_if_baseline_differs(job: Job) -> None:
    """A model may read files that nothing watches, so iteration 0 must match the old results."""
    ours = job.store.simulations
    agreement = [
        old["objective"] == new["objective"] and repr(old["outputs"]) == repr(new["outputs"])
        for evaluation in job.store.evaluations().between(0, 0)
        for request, new in _measurements(job.store, evaluation)
        if (old := ours.inherited(request))
    ]
    if not all(agreement):
        log.warning("The model no longer gives the warm start's results, so none is reused.")
    if not (agreement and all(agreement)):
        job.store.simulations.forget_inherited()


def _measurements(store: Store, evaluation: Evaluation) -> Iterator[tuple[Request, Measurement]]:
    for simulation in store.simulations.of(evaluation.id):
        result = simulation.result
        if result and result.objective is not None and evaluation.role != "validation":
            measurement = Measurement(objective=result.objective, outputs=result.outputs)
            yield request_for(evaluation.parameters, simulation.case), measurement


def _is_same_model(job: Job, earlier: Study, theirs: Store) -> bool:
    study = job.study
    return (
        earlier.simulator is not None
        and study.is_repeatable
        and earlier.is_repeatable
        and study.output == earlier.output
        and not changed_settings(earlier, study, ["simulator"])
        and not theirs.get(ACCEPTED_CHANGES)
        and not model_changes(theirs, job.model, study)
    )
