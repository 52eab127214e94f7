"""The names that simtune uses in a results folder. It touches no other file there."""

import contextlib
import fnmatch
import os
import re
from pathlib import Path
from typing import NoReturn

from simtune.core.errors import StudyError

STORE = "study.sqlite"
LOCK = "study.lock"
CHECK_MARK = ".simtune-check"  # in the folder of `simtune check`, which has no store

EXPORTS = (
    "evaluations.csv",
    "simulations.csv",
    "best.json",
    "best.m",
    "report.html",
    "front.csv",
    "ranking.csv",
    "distances.csv",
    "features.csv",
    "comparison.csv",
    "thesis.csv",
    "figures/*.svg",
    "presets/[0-9]*.json",
)
LOGS = ("simtune.log", "ray.log", "seat-[0-9]*.log")
MODEL_ARCHIVES = "model-????????????.tar"
DRAFTS = ".*.[0-9]*.simtune-draft"  # what a kill leaves while a file is being replaced
WRITTEN_BY_JOBS = (
    *EXPORTS,
    *(f"logs/{log}" for log in (*LOGS, "simtune.old.log", "ray.old.log")),
    "logs/receipts",
    "logs/activity.json",
    "logs/activity.draft",
)
_OWN_FILES = (*WRITTEN_BY_JOBS, STORE, f"{STORE}-journal", LOCK, CHECK_MARK, MODEL_ARCHIVES, DRAFTS)
_OWN_FILE = re.compile("|".join(map(fnmatch.translate, _OWN_FILES)))

# The report of every release has this line near its top.
REPORT_MARK = b"default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def is_results_folder(folder: Path) -> bool:
    """Say whether a job or a check has written to this folder."""
    return any(os.path.exists(folder / name) for name in (STORE, CHECK_MARK))  # noqa: PTH110 (never raises)


def is_own_file(path: Path, folder: Path) -> bool:
    """Say whether simtune gives this name to a file of the results folder `folder`."""
    name = path.relative_to(folder)
    return len(name.parts) <= 2 and bool(_OWN_FILE.match(name.as_posix()))  # a * also fits a /


def holds_only_results(folder: Path, below: Path | None = None) -> bool:
    """Say whether a results folder has no file of the user's in it, at any depth."""
    return all(
        is_own_file(path, folder)
        or (
            path.is_dir()
            and not path.is_symlink()
            and holds_only_results(path if is_results_folder(path) else folder, path)
        )
        for path in (below or folder).iterdir()
    )


def is_own_report(file: Path) -> bool:
    """Say whether this is a report that simtune wrote, under whatever name and wherever it lies."""
    with contextlib.suppress(OSError), file.open("rb") as stream:
        return REPORT_MARK in stream.read(500)
    return False


def refuse_users_file(file: Path) -> NoReturn:
    """Raise the error for a file of the user's that lies where simtune would write."""
    raise StudyError(
        f"simtune did not write {file}, and never overwrites your files. "
        "Move it, or choose another folder with --out."
    )


def check_report_place(folder: Path) -> None:
    """Raise if the folder has a report.html of the user's."""
    report = folder / "report.html"
    if report.exists() and not is_own_report(report):
        refuse_users_file(report)


def files_in_the_way(folder: Path) -> list[Path]:
    """List the files that a new job in this folder might overwrite."""
    return sorted(path for pattern in WRITTEN_BY_JOBS for path in folder.glob(pattern))


def draft_of(path: Path) -> Path:
    """Name the file to write first, and then to rename to `path`."""
    return path.with_name(f".{path.name}.{os.getpid()}.simtune-draft")


def remove_drafts(folder: Path) -> None:
    """Delete the half-written files that a killed job left in this folder."""
    for draft in folder.glob(DRAFTS):
        with contextlib.suppress(FileNotFoundError):
            draft.unlink()
