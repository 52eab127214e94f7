"""Opens a job in its results folder, and records how it ends."""

import contextlib
import importlib.metadata
import logging
import platform
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from simtune.core.errors import JobError, SimtuneError, printable
from simtune.files.frozen_model import FrozenModel
from simtune.files.results_folder import check_report_place, is_own_report, remove_drafts
from simtune.pool.receipts import receipts_of
from simtune.runtime.freezing import as_frozen, freeze_model, share_archive, unwatch_own_state
from simtune.runtime.job import Job, JobKind, JobOptions
from simtune.runtime.job_log import logging_to
from simtune.runtime.locking import sole_writer
from simtune.runtime.resuming import check_resume
from simtune.store.entries import JOB, MESSAGE, MODEL, PROGRESS, STATE, STUDY, VERSIONS, JobState
from simtune.store.store import Store, write_store
from simtune.study.model_files import survey_model, with_inputs
from simtune.study.study import Study

log = logging.getLogger(__name__)

RECORDED_PACKAGES = ("simtune", "numba", "numpy", "ray")


@contextlib.contextmanager
def open_job(kind: JobKind, study: Study, folder: Path, options: JobOptions) -> Iterator[Job]:
    """Start or resume a job in `folder`."""
    model = _current_model(kind, study, folder, options)
    with sole_writer(folder), write_store(folder) as store:
        remove_drafts(folder)
        if study.report:
            check_report_place(folder)
        with store.transaction():
            store.make_current()
            job = _take_over(kind, study, store, model, options)
        if options.progress and options.parent is None:
            _announce(job, folder)
        if not job.is_finished and is_own_report(folder / "report.html"):
            (folder / "report.html").unlink()  # its answer is about to be out of date
        with logging_to(folder / "logs" / "simtune.log"), _recording_the_end(job):
            yield job
        shutil.rmtree(receipts_of(folder), ignore_errors=True)
    if study.report:
        kind.write_report(folder, folder)


def _current_model(kind: JobKind, study: Study, folder: Path, options: JobOptions) -> FrozenModel:
    """Record the model as it is now, or take the one that a stage's job has frozen."""
    parent, model = options.parent, FrozenModel()
    if kind.simulates(study):
        if parent and parent.kind.simulates(parent.study):
            return parent.model
        model = survey_model(study, folder, with_files=not options.frozen_model)
    return with_inputs(model, kind.inputs(study))


def _take_over(
    kind: JobKind, study: Study, store: Store, model: FrozenModel, options: JobOptions
) -> Job:
    """Compare the study and its model with those in the store, and store them."""
    folder = store.folder
    is_finished = has_changed = False
    if options.parent and model is options.parent.model:
        share_archive(model, options.parent.folder, folder)
    elif options.frozen_model and kind.simulates(study):
        model = as_frozen(store, model)
    if store.get(JOB):
        has_changed = check_resume(kind, study, model, store, options)
        is_same = store.get(STUDY) and _dump(store.study()) == _dump(study)
        is_finished = bool(is_same and store.get(STATE) == "finished")
    model = freeze_model(store, model, study, has_changed=has_changed)
    store.put(JOB, kind.name)
    store.put(STUDY, _dump(study))
    store.put(MODEL, model)
    _record_versions(store)
    return Job(kind, study, folder.absolute(), store, model, options, is_finished)


def _dump(study: Study) -> dict[str, Any]:
    return study.model_dump(mode="json")


def _announce(job: Job, folder: Path) -> None:
    """Say whether the job starts, resumes or has nothing left to do."""
    progress = job.store.get(PROGRESS)
    name = f"`simtune {job.kind.name}`"
    if job.is_finished:
        text = f"This job has already finished in {folder}; these are its results."
    elif progress is None:
        text = f"Starting {name} anew in {folder}."
    else:
        text = f"Resuming {name} in {folder}, after {progress.unit} {progress.done}."
    if job.study.stand_in and job.kind.simulates(job.study):
        text += f" It uses {job.study.stand_in}, not a real model."
    with contextlib.suppress(OSError):  # the terminal may be gone
        print(printable(text), file=sys.stderr, flush=True)


def _record_versions(store: Store) -> None:
    """Add this installation's versions to those that have worked on the job."""
    current = {name: importlib.metadata.version(name) for name in RECORDED_PACKAGES}
    current["python"] = platform.python_version()
    history = store.get(VERSIONS)
    if current not in history:
        store.put(VERSIONS, [*history, current])


@contextlib.contextmanager
def _recording_the_end(job: Job) -> Iterator[None]:
    """Mark the job as running, and after the block as finished, failed or interrupted."""
    store = job.store

    def record(state: JobState, message: str = "") -> None:
        with store.transaction():
            store.put(STATE, state)
            store.put(MESSAGE, message)
            if state != "running" and job.kind.simulates(job.study):
                unwatch_own_state(store, job.model, job.study)

    record("running")
    try:
        yield
    except BaseException as error:
        with contextlib.suppress(SimtuneError):  # the disk may be the cause
            record("failed" if isinstance(error, Exception) else "interrupted", str(error))
        if isinstance(error, OSError):
            raise JobError(f"{error}. Fix that and resume; what is stored is safe.") from error
        raise
    record("finished")
