"""Goes back to any kind of job from nothing but its folder."""

import contextlib
import importlib
from pathlib import Path
from typing import Any

from simtune.jobs.job import JobKind, JobOptions, stored_study
from simtune.store.database import Database
from simtune.study.reading import Overrides, read_study

# The module that holds each job's `KIND`. It is imported only when a folder calls for it.
JOB_MODULES = {
    "landscape": "simtune.landscapes.job",
    "reproduce paper": "simtune.reproduce.paper",
    "reproduce thesis": "simtune.reproduce.thesis",
    "run": "simtune.jobs.run",
    "tune": "simtune.tuning.job",
    "transfer": "simtune.transfers.job",
}


def load(folder: str | Path) -> Any:
    """Read a job's result from its folder, also while it is going on."""
    with contextlib.closing(Database(Path(folder))) as database, database.transaction():
        return kind_of(database).read(database)


def resume(
    folder: str | Path,
    *,
    overrides: Overrides | None = None,
    accept_model_change: bool = False,
    frozen_model: bool = False,
    progress: bool = True,
) -> Any:
    """Go on with the job in `folder`, using the study stored there, and return its result."""
    with contextlib.closing(Database(Path(folder))) as database:
        kind, study = kind_of(database), stored_study(database)
    kind.check_overrides(overrides or {})
    options = JobOptions(accept_model_change, frozen_model, progress)
    return kind.carry_out(read_study(study, overrides), Path(folder), options)


def kind_of(database: Database) -> JobKind:
    kind: JobKind = importlib.import_module(JOB_MODULES[database.get("job")]).KIND
    return kind
