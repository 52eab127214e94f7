"""`simtune resume`: go on with a job from nothing but its folder."""

import contextlib
from pathlib import Path

from simtune.jobs.job import stored_study
from simtune.jobs.run import run
from simtune.result import Result
from simtune.store.database import Database
from simtune.study.reading import Overrides


def resume(
    folder: str | Path,
    *,
    overrides: Overrides | None = None,
    accept_model_change: bool = False,
    progress: bool = True,
) -> Result:
    """Go on with the job in `folder`, using the study stored there."""
    with contextlib.closing(Database(Path(folder))) as database:
        study = stored_study(database)
    return run(
        study,
        folder,
        overrides=overrides,
        accept_model_change=accept_model_change,
        progress=progress,
    )
