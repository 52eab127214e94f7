"""The jobs. Each has a folder here, with the job itself, its result and its report's page."""

import pkgutil
from pathlib import Path
from typing import Any

from simtune.runtime.job import JobKind
from simtune.store.entries import JOB
from simtune.store.store import read_store

# The one list of jobs, by the name that a results folder stores. Each is imported when needed.
JOBS = {
    "run": "simtune.jobs.run.job:KIND",
    "landscape": "simtune.jobs.landscape.job:KIND",
    "tune": "simtune.jobs.tune.job:KIND",
    "transfer": "simtune.jobs.transfer.job:KIND",
    "reproduce paper": "simtune.jobs.reproduce.paper:KIND",
    "reproduce thesis": "simtune.jobs.reproduce.thesis:KIND",
}


def job_kind(name: str) -> JobKind:
    """Import and return the kind of job that has this name."""
    kind: JobKind = pkgutil.resolve_name(JOBS[name])
    return kind


def load(folder: str | Path) -> Any:
    """Read the result of any job from its folder, also while it is going on."""
    with read_store(Path(folder)) as store:
        return job_kind(store.get(JOB)).read(store)
