"""Simulations of a warm start's folder that need not be paid for again."""

import contextlib
import logging
import math
from collections.abc import Iterator
from pathlib import Path

from simtune.jobs.freezing import model_changes
from simtune.jobs.job import Job, stored_study
from simtune.simulators.outputs import Measurement
from simtune.simulators.worker import Request, request_for
from simtune.store.database import Database
from simtune.store.evaluations import Evaluation, EvaluationLog
from simtune.store.simulations import SimulationLog
from simtune.study.identity import changed_settings
from simtune.study.study import Study

log = logging.getLogger(__name__)


def inherit(job: Job, folder: Path) -> None:
    """Take over what the same model has returned in the same scenarios."""
    study, ours = job.study, SimulationLog(job.database)
    with contextlib.closing(Database(folder)) as database, database.transaction():
        earlier = stored_study(database)
        if not _is_same_model(job, earlier, database):
            return
        inputs = {name: scenario.inputs for name, scenario in study.scenarios.items()}
        same = [None, *(n for n, s in earlier.scenarios.items() if s.inputs == inputs.get(n))]
        limited = [each.output or "" for each in study.output_constraints.values()]
        for evaluation in EvaluationLog(database, run=None):
            for request, measurement in _measurements(database, evaluation):
                values = (measurement["outputs"].get(name, math.nan) for name in limited)
                if request["scenario"] in same and all(map(math.isfinite, values)):
                    ours.inherit(request, measurement)


def disown_unless_repeated(job: Job) -> None:
    """A model may read files that nothing watches, so iteration 0 must match the old results."""
    ours = SimulationLog(job.database)
    agreement = [
        old["objective"] == new["objective"] and repr(old["outputs"]) == repr(new["outputs"])
        for evaluation in EvaluationLog(job.database).between(0, 0)
        for request, new in _measurements(job.database, evaluation)
        if (old := ours.inherited(request))
    ]
    if not all(agreement):
        log.warning("The model no longer gives the warm start's results, so none is reused.")
    if not (agreement and all(agreement)):
        job.database.execute("DELETE FROM inherited")


def _measurements(
    database: Database, evaluation: Evaluation
) -> Iterator[tuple[Request, Measurement]]:
    for simulation in SimulationLog(database).of(evaluation.id):
        result = simulation.result
        if result and result.objective is not None and evaluation.role != "validation":
            measurement = Measurement(objective=result.objective, outputs=result.outputs)
            yield request_for(evaluation.parameters, simulation.case), measurement


def _is_same_model(job: Job, earlier: Study, theirs: Database) -> bool:
    study = job.study
    return (
        earlier.simulator is not None
        and study.is_repeatable
        and earlier.is_repeatable
        and study.output == earlier.output
        and not changed_settings(earlier, study, ["simulator"])
        and not theirs.get("accepted_changes")
        and not model_changes(theirs, job.model, study)
    )
