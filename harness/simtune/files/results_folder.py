"""The names that simtune uses in a results folder. It touches no other file there."""

import contextlib
import os
from pathlib import Path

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


def is_results_folder(folder: Path) -> bool:
    """Say whether a job or a check has written to this folder."""
    return any(os.path.exists(folder / name) for name in (STORE, CHECK_MARK))  # noqa: PTH110 (never raises)


def is_own_file(path: Path, folder: Path) -> bool:
    """Say whether simtune gives this name to a file of the results folder `folder`."""
    name = path.relative_to(folder)
    patterns = (*WRITTEN_BY_JOBS, STORE, f"{STORE}-journal", LOCK, MODEL_ARCHIVES, DRAFTS)
    return any(name.match(each) and len(name.parts) == 1 + each.count("/") for each in patterns)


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
