"""A job's hold on its results folder: one writer, the same study as before, and how it ended."""

import contextlib
import dataclasses
import importlib.metadata
import logging
import os
import platform
import shutil
import sys
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from simtune.errors import JobError, SimtuneError, StudyError, list_faults, printable
from simtune.files.frozen_model import FrozenModel
from simtune.files.results_folder import LOCK, files_in_the_way, remove_drafts
from simtune.jobs.freezing import (
    as_frozen,
    keep_model,
    model_changes,
    note_own_state,
    share_archive,
    store_model,
)
from simtune.pool.opening import open_simulator_pool, receipts_of
from simtune.pool.pool import Pool
from simtune.store.database import FILE_NAME, Database
from simtune.study.identity import changed_settings
from simtune.study.model_files import survey_model, with_inputs
from simtune.study.reading import Overrides
from simtune.study.study import Study

log = logging.getLogger(__name__)

LOCK_SECONDS = 2.0  # `status` holds the lock for an instant, to see whether it is free
RECORDED_PACKAGES = ("simtune", "numba", "numpy", "ray")


@dataclass(frozen=True)
class JobOptions:
    """How one call wants its job to be started or resumed."""

    accept_model_change: bool = False
    frozen_model: bool = False
    progress: bool = True
    parent: "Job | None" = None  # the job of which this one is a stage


@dataclass(frozen=True)
class JobKind:
    name: str  # its command
    sections: tuple[str, ...]  # the parts of the study that its results depend on
    has_results: Callable[[Database], bool]  # until then, a changed study simply starts afresh
    carry_out: Callable[[Study, Path, JobOptions], Any]  # starts or resumes it in a folder
    read: Callable[[Database], Any]  # its result, from the store alone; has a `summary()`
    simulates: Callable[[Study], bool] = lambda study: False
    inputs: Callable[[Study], list[Path]] = lambda study: []  # files beside the model's
    check_overrides: Callable[[Overrides], None] = lambda overrides: None


@dataclass(frozen=True)
class Job:
    kind: JobKind
    study: Study
    folder: Path
    database: Database
    model: FrozenModel
    options: JobOptions
    is_finished: bool  # it ran to its end before, with this very study

    def open_pool(self, workers: int | None = None) -> contextlib.AbstractContextManager[Pool]:
        """Open a pool of workers that simulate the job's frozen model."""
        return open_simulator_pool(self.study, self.model, self.folder, workers)

    @property
    def stage_options(self) -> JobOptions:
        """The options for a job that is a stage of this one."""
        return dataclasses.replace(self.options, parent=self)

    def record_progress(self, unit: str, done: int, total: int) -> None:
        """Note how far the job has come, for `simtune status`."""
        self.database.put("progress", {"unit": unit, "done": done, "total": total})


def stored_study(database: Database) -> Study:
    # Its paths are absolute already; with no folder to look in, no other word can become one.
    return Study.model_validate(database.get("study"), context={"folder": Path(os.devnull)})


def is_running(folder: Path) -> bool:
    with contextlib.suppress(PermissionError):
        try:
            if (folder / LOCK).exists():
                with FileLock(folder / LOCK, timeout=0):
                    pass
        except Timeout:
            return True
    return False


@contextlib.contextmanager
def open_job(kind: JobKind, study: Study, folder: Path, options: JobOptions) -> Iterator[Job]:
    """Start or resume a job in `folder`."""
    model = _current_model(kind, study, folder, options)
    with _sole_writer(folder), contextlib.closing(Database(folder, create=True)) as database:
        database.check_integrity()
        remove_drafts(folder)
        with database.transaction():
            if database.is_new:
                database.create_tables()
            job = _take_over(kind, study, database, model, options)
        if options.progress and options.parent is None:
            _announce(job, folder)
        if not job.is_finished:  # its answer is about to be out of date
            (folder / "report.html").unlink(missing_ok=True)
        with _logging_to(folder / "logs" / "simtune.log"), _recording_the_end(job):
            yield job
        shutil.rmtree(receipts_of(folder), ignore_errors=True)
    if study.report:
        write_report(folder)


def _current_model(kind: JobKind, study: Study, folder: Path, options: JobOptions) -> FrozenModel:
    """Record the model as it is now, or take the one that a stage's job has frozen."""
    parent, model = options.parent, FrozenModel()
    if kind.simulates(study):
        if parent and parent.kind.simulates(parent.study):
            return parent.model
        model = survey_model(study, folder, with_files=not options.frozen_model)
    return with_inputs(model, kind.inputs(study))


def _take_over(
    kind: JobKind, study: Study, database: Database, model: FrozenModel, options: JobOptions
) -> Job:
    """Compare the study and its model with those in the store, and store them."""
    folder, is_finished, has_changed = database.path.parent, False, False
    if options.parent and model is options.parent.model:
        share_archive(model, options.parent.folder, folder)
    elif options.frozen_model and kind.simulates(study):
        model = as_frozen(database, model)
    if not database.is_new:
        has_changed = _reconcile(kind, study, model, database, options)
        is_same = database.get("study") and _dump(stored_study(database)) == _dump(study)
        is_finished = bool(is_same and database.get("state") == "finished")
    model = keep_model(database, model, study, has_changed=has_changed)
    database.put("job", kind.name)
    database.put("study", _dump(study))
    store_model(database, model)
    _record_versions(database)
    return Job(kind, study, folder.absolute(), database, model, options, is_finished)


def _dump(study: Study) -> dict[str, Any]:
    return study.model_dump(mode="json")


def _announce(job: Job, folder: Path) -> None:
    """Say whether the job starts, resumes or has nothing left to do."""
    progress = job.database.get("progress")
    name = f"`simtune {job.kind.name}`"
    if job.is_finished:
        text = f"This job has already finished in {folder}; these are its results."
    elif progress is None:
        text = f"Starting {name} anew in {folder}."
    else:
        text = f"Resuming {name} in {folder}, after {progress['unit']} {progress['done']}."
    if job.study.stand_in and job.kind.simulates(job.study):
        text += f" It uses {job.study.stand_in}, not a real model."
    with contextlib.suppress(OSError):  # the terminal may be gone
        print(printable(text), file=sys.stderr, flush=True)


def write_report(folder: Path) -> None:
    from simtune.reporting.report import report  # matplotlib is slow to load

    report(folder)


@contextlib.contextmanager
def _sole_writer(folder: Path) -> Iterator[None]:
    store = folder / FILE_NAME
    has_store = store.exists() and store.stat().st_size > 0
    # A job that has only just begun has no store yet either. Its lock refuses a second one.
    if not has_store and (present := files_in_the_way(folder)) and not is_running(folder):
        raise StudyError(
            f"{folder} holds {present[0].relative_to(folder)} but no {FILE_NAME}, or an empty "
            "one, and simtune never overwrites your files. Choose another folder with --out."
        )
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / LOCK, timeout=LOCK_SECONDS))
        except Timeout:
            raise StudyError(
                f"Another simtune is already running in {folder}. `simtune status` shows it."
            ) from None
        except OSError as error:
            raise StudyError(f"Cannot write results to {folder}: {error.strerror}") from error
        yield


def _reconcile(
    kind: JobKind, study: Study, model: FrozenModel, database: Database, options: JobOptions
) -> bool:
    """Refuse a study or model that the results do not belong to. Says if the model has changed."""
    folder = database.path.parent
    if database.get("job") != kind.name:
        raise StudyError(
            f"{folder} belongs to `simtune {database.get('job')}`. Choose another with --out."
        )
    settings = changed_settings(stored_study(database), study, kind.sections)
    files = model_changes(database, model, study)
    if not settings and not files:
        return False
    if not kind.has_results(database):
        shutil.rmtree(receipts_of(folder), ignore_errors=True)
        database.clear()
    elif settings:
        raise StudyError(
            f"{folder} holds results of a different study:\n{_indented(settings + files)}\n"
            "Undo the change to resume, or start afresh in another folder with --out."
        )
    elif options.accept_model_change:
        database.put("accepted_changes", [*(database.get("accepted_changes") or []), *files])
    else:
        raise StudyError(
            f"The model has changed since {folder} began:\n{_indented(files)}\n"
            "To go on with the model as it was then, add --frozen-model.\n"
            "If the results so far hold for the new model too, add --accept-model-change.\n"
            "If the model does not use these files, list them in simulator.ignore.\n"
            "To start afresh, name another folder with --out."
        )
    return True


def _indented(changes: list[str]) -> str:
    return textwrap.indent(list_faults(changes), "  ")


def _record_versions(database: Database) -> None:
    current = {name: importlib.metadata.version(name) for name in RECORDED_PACKAGES}
    current["python"] = platform.python_version()
    history = database.get("versions") or []
    if current not in history:
        database.put("versions", [*history, current])


class _LogFile(logging.Handler):
    """Only a view, so on a full disk it loses a line and raises nothing."""

    def __init__(self, file: Path) -> None:
        super().__init__()
        self.file = file.absolute()

    def emit(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError), self.file.open("a", encoding="utf-8") as stream:
            print(self.format(record), file=stream)


@contextlib.contextmanager
def _logging_to(file: Path) -> Iterator[None]:
    file.parent.mkdir(exist_ok=True)
    handler = _LogFile(file)
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    logging.getLogger("simtune").addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger("simtune").removeHandler(handler)
        handler.close()


@contextlib.contextmanager
def _recording_the_end(job: Job) -> Iterator[None]:
    database = job.database

    def record(state: str, message: str = "") -> None:
        with database.transaction():
            database.put("state", state)
            database.put("message", message)
            if state != "running" and job.kind.simulates(job.study):
                note_own_state(database, job.model, job.study)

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
