"""`simtune resume`: go on with any kind of job, given only its folder."""

from pathlib import Path
from typing import Any

from simtune.jobs import job_kind
from simtune.runtime.job import JobOptions
from simtune.store.entries import JOB
from simtune.store.store import read_store
from simtune.study.reading import Overrides, read_study


def resume(
    folder: str | Path,
    *,
    overrides: Overrides | None = None,
    accept_model_change: bool = False,
    frozen_model: bool = False,
    progress: bool = True,
) -> Any:
    """Go on with the job in `folder`, using the study stored there, and return its result."""
    with read_store(Path(folder)) as store:
        kind = job_kind(store.get(JOB))
        study = store.study()
    kind.check_overrides(overrides or {})
    options = JobOptions(accept_model_change, frozen_model, progress)
    return kind.carry_out(read_study(study, overrides), Path(folder), options)
