"""A job's hold on its results folder: one writer, the same study as before, and how it ended."""

import contextlib
import importlib.metadata
import logging
import os
import platform
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from simtune.errors import JobError, SimtuneError, StudyError
from simtune.pool.opening import receipts_of
from simtune.store.database import FILE_NAME, Database
from simtune.store.exports import DERIVED_FILES
from simtune.study.identity import changed_files, changed_settings, hash_files
from simtune.study.study import Study

log = logging.getLogger(__name__)

LOCK_NAME = "study.lock"
LOCK_SECONDS = 2.0  # `status` holds the lock for an instant, to see whether it is free
DRAFTS = ".*.[0-9]*.draft"  # what a kill during an export leaves
RECORDED_PACKAGES = ("simtune", "numba", "numpy", "ray")


@dataclass(frozen=True)
class JobKind:
    name: str  # its command
    sections: tuple[str, ...]  # the parts of the study that its results depend on
    has_results: Callable[[Database], bool]  # until then, a changed study simply starts afresh
    carry_out: Callable[..., Any]  # its public function, which `resume` calls again
    read: Callable[[Database], Any]  # its result, from the store alone; has a `summary()`


@dataclass(frozen=True)
class Job:
    study: Study
    folder: Path
    database: Database
    is_finished: bool  # it ran to its end before, with this very study

    def record_progress(self, unit: str, done: int, total: int) -> None:
        """Note how far the job has come, for `simtune status`."""
        self.database.put("progress", {"unit": unit, "done": done, "total": total})


def stored_study(database: Database) -> Study:
    # Its paths are absolute already; with no folder to look in, no other word can become one.
    return Study.model_validate(database.get("study"), context={"folder": Path(os.devnull)})


def is_running(folder: Path) -> bool:
    with contextlib.suppress(PermissionError):
        try:
            if (folder / LOCK_NAME).exists():
                with FileLock(folder / LOCK_NAME, timeout=0):
                    pass
        except Timeout:
            return True
    return False


@contextlib.contextmanager
def open_job(
    kind: JobKind, study: Study, files: list[Path], folder: Path, *, accept_model_change: bool
) -> Iterator[Job]:
    """Start or resume a job in `folder`. `files` are the ones that its results depend on."""
    digests = hash_files(files)
    with _sole_writer(folder), contextlib.closing(Database(folder, create=True)) as database:
        database.check_integrity()
        for draft in folder.glob(DRAFTS):
            draft.unlink(missing_ok=True)
        document = study.model_dump(mode="json")
        with database.transaction():
            if database.is_new:
                database.create_tables()
            else:
                _reconcile(kind, study, digests, database, accept_model_change)
            is_finished = (database.get("state"), database.get("study")) == ("finished", document)
            database.put("job", kind.name)
            database.put("study", document)
            database.put("files", digests)
            _record_versions(database)
        if not is_finished:  # its answer is about to be out of date
            (folder / "report.html").unlink(missing_ok=True)
        with _logging_to(folder / "logs" / "simtune.log"), _recording_the_end(database):
            yield Job(study, folder.absolute(), database, is_finished)
        shutil.rmtree(receipts_of(folder), ignore_errors=True)
    if study.report:
        write_report(folder)


def write_report(folder: Path) -> None:
    from simtune.reporting.report import report  # matplotlib is slow to load

    report(folder)


@contextlib.contextmanager
def _sole_writer(folder: Path) -> Iterator[None]:
    present = [name for name in DERIVED_FILES if (folder / name).exists()]
    store = folder / FILE_NAME
    if present and not (store.exists() and store.stat().st_size):
        raise StudyError(
            f"{folder} holds {present[0]} but no {FILE_NAME}, or an empty one, and simtune never "
            "overwrites results. Choose another folder with --out."
        )
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / LOCK_NAME, timeout=LOCK_SECONDS))
        except Timeout:
            raise StudyError(
                f"Another simtune is already running in {folder}. `simtune status` shows it."
            ) from None
        except OSError as error:
            raise StudyError(f"Cannot write results to {folder}: {error.strerror}") from error
        yield


def _reconcile(
    kind: JobKind, study: Study, digests: dict[str, str], database: Database, accept: bool
) -> None:
    folder = database.path.parent
    if database.get("job") != kind.name:
        raise StudyError(
            f"{folder} belongs to `simtune {database.get('job')}`. Choose another with --out."
        )
    settings = changed_settings(stored_study(database), study, kind.sections)
    files = changed_files(database.get("files"), digests)
    if not settings and not files:
        return
    if not kind.has_results(database):
        shutil.rmtree(receipts_of(folder), ignore_errors=True)
        database.clear()
    elif accept and not settings:
        database.put("accepted_changes", [*(database.get("accepted_changes") or []), *files])
    else:
        advice = "Undo the change to resume, or start afresh in another folder with --out."
        if not settings:
            advice += "\nIf the results so far still hold, add --accept-model-change."
        listed = "".join(f"  {change}\n" for change in settings + files)
        raise StudyError(f"{folder} holds results of a different study:\n{listed}{advice}")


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
def _recording_the_end(database: Database) -> Iterator[None]:
    def record(state: str, message: str = "") -> None:
        with database.transaction():
            database.put("state", state)
            database.put("message", message)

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
