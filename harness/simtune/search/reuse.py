"""Simulations of a warm start's folder that need not be paid for again."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

from simtune.core.records import Evaluation, Request, SimulationValues, request_for
from simtune.runtime.freezing import model_changes
from simtune.runtime.job import Job
from simtune.store.entries import ACCEPTED_CHANGES
from simtune.store.store import Store, read_store
from simtune.study.identity import changed_settings
from simtune.study.study import Study

log = logging.getLogger(__name__)


def import_reusable(job: Job, folder: Path) -> None:
    """Copy from an earlier folder what the same model has returned in the same scenarios."""
    study = job.study
    with read_store(folder) as store:
        earlier = store.study()
        if not _is_same_model(job, earlier, store):
            return
        inputs = {name: scenario.inputs for name, scenario in study.scenarios.items()}
        same_scenarios: list[str | None] = [None]
        same_scenarios += [
            name for name, each in earlier.scenarios.items() if each.inputs == inputs.get(name)
        ]
        limited = [each.output or "" for each in study.output_constraints.values()]
        for evaluation in store.evaluations(run=None):
            for request, values in _simulated(store, evaluation):
                limited_values = (values["outputs"].get(name, math.nan) for name in limited)
                if request["scenario"] in same_scenarios and all(
                    map(math.isfinite, limited_values)
                ):
                    job.store.simulations.add_reusable(request, values)


def drop_reusable_if_baseline_differs(job: Job) -> None:
    """Drop a warm start's results unless iteration 0 has repeated some, and contradicted none.

    The model may have changed through a file that nothing watches.
    """
    simulations = job.store.simulations
    agreement = [
        old["objective"] == new["objective"] and repr(old["outputs"]) == repr(new["outputs"])
        for evaluation in job.store.evaluations().between(0, 0)
        for request, new in _simulated(job.store, evaluation)
        if (old := simulations.reusable(request))
    ]
    if not all(agreement):
        log.warning("The model no longer gives the warm start's results, so none is reused.")
    if not (agreement and all(agreement)):
        simulations.clear_reusable()


def _simulated(store: Store, evaluation: Evaluation) -> Iterator[tuple[Request, SimulationValues]]:
    """Yield an evaluation's successful simulations, unless it is part of a validation."""
    for simulation in store.simulations.of(evaluation.id):
        result = simulation.result
        if result and result.objective is not None and evaluation.role != "validation":
            values = SimulationValues(objective=result.objective, outputs=result.outputs)
            yield request_for(evaluation.parameters, simulation.case), values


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
