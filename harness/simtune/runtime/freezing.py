"""Freezes a job's model when the job begins, and compares it at every resume."""

import dataclasses
import os
import shutil
from pathlib import Path

from simtune.core.errors import StudyError
from simtune.files.frozen_model import (
    FrozenModel,
    changed_files,
    changed_values,
    differing_keys,
    digest_of,
    is_archive_whole,
    write_archive,
)
from simtune.files.model_listing import is_ignored, path_of
from simtune.simulators.python.identity import ARRAY_MARK
from simtune.store.entries import FORMAT_1_DIGESTS, MODEL
from simtune.store.store import Store
from simtune.study.model_files import NAMED_FILES
from simtune.study.study import Study

DIGEST_LENGTH = 64  # of SHA-256, in hexadecimal


def model_changes(store: Store, current: FrozenModel, study: Study) -> list[str]:
    """Name each difference between the store's model and the current one."""
    stored = store.get(MODEL)
    if stored is None:
        return _changes_since_format_1(store.get(FORMAT_1_DIGESTS), current, study)
    ignore = study.simulator.ignore if study.simulator else ()
    return changed_files(stored, current, ignore) + changed_values(stored, current)


def _changes_since_format_1(digests: dict[str, str], model: FrozenModel, study: Study) -> list[str]:
    """Compare the files that format 1 knew. It joined the digests of files with one name."""
    home = study.simulator.home if study.simulator else Path()
    changes = []
    for old_name, joined in digests.items():
        name = Path(old_name).name
        is_own_source = old_name.startswith("braking/") and not name.endswith(".json")
        if is_own_source and model.values.get("the braking model") == "revision 1":
            continue
        present = [
            file.digest or digest_of(path_of(each, home))
            for each, file in model.files.items()
            if Path(each).name == name
        ]
        present += [model.values[name]] if name in model.values else []
        old = [joined[i : i + DIGEST_LENGTH] for i in range(0, len(joined), DIGEST_LENGTH)]
        is_unwatched = name in (Path(each).name for each in model.unwatched) or (
            study.simulator and is_ignored(old_name, study.simulator.ignore)
        )
        if not set(old) <= set(present) and (present or not is_unwatched):
            changes.append(f"{old_name} {'has changed' if present else 'is gone'}")
    return changes


def freeze_model(
    store: Store, current: FrozenModel, study: Study, *, has_changed: bool
) -> FrozenModel:
    """Return the model to simulate, and see to it that the results folder has its archive."""
    folder, stored = store.folder, store.get(MODEL)
    if stored:
        unwatched = sorted({*stored.unwatched, *current.unwatched})
        current = dataclasses.replace(current, unwatched=unwatched)
        if not has_changed and is_archive_whole(stored, folder):
            return _brought_up_to_date(stored, current)
    if is_archive_whole(current, folder):
        return current
    return write_archive(current, study.require_simulator().home, folder)


def _brought_up_to_date(stored: FrozenModel, current: FrozenModel) -> FrozenModel:
    """Keep the archive, but no longer watch large files that the study now ignores."""
    files = {
        name: file
        for name, file in stored.files.items()
        if name in current.files or file.is_archived
    }
    shared = {name for name, file in files.items() if file.placement == "shared"}
    for name in shared - set(current.files):
        files[name] = dataclasses.replace(files[name], placement="copied")
    folders = sorted({*stored.folders, *current.folders})
    return dataclasses.replace(current, files=files, folders=folders)


def can_go_on_frozen(store: Store, current: FrozenModel) -> bool:
    """Say whether the store has a frozen model that differs from this one in its files alone."""
    stored = store.get(MODEL)
    return stored is not None and not changed_values(stored, current)


def as_frozen(store: Store, current: FrozenModel) -> FrozenModel:
    """Return the stored model in the current one's place, if the job can go on with it."""
    folder, stored = store.folder, store.get(MODEL)
    if stored is None:
        raise StudyError(f"--frozen-model: {folder} has no frozen model yet.")
    if not is_archive_whole(stored, folder):
        raise StudyError(f"--frozen-model: {folder / str(stored.archive_name)} is gone or damaged.")
    if changes := changed_values(stored, current):
        raise StudyError(f"--frozen-model: only files are frozen, and {', '.join(changes)}.")
    return stored


def share_archive(model: FrozenModel, folder: Path, subfolder: Path) -> None:
    """Give a job's stage the archive of the job."""
    if model.archive_name and not is_archive_whole(model, subfolder):
        (subfolder / model.archive_name).unlink(missing_ok=True)
        try:
            os.link(folder / model.archive_name, subfolder / model.archive_name)
        except OSError:  # not every file system has links
            shutil.copy(folder / model.archive_name, subfolder)


def unwatch_own_state(store: Store, model: FrozenModel, study: Study) -> None:
    """Stop watching the values that a function has changed by itself, such as its counters.

    An array may hold data beside what was written, so only its first and last states are let pass.
    """
    now = study.simulator.model_values() if study.simulator else {}
    before = {name: digest for name, digest in model.values.items() if name != NAMED_FILES}
    inputs = {path.name for path in study.optimizer.files()}
    if changed := set(differing_keys(before, now)) - inputs:
        arrays = {name for name in changed if ARRAY_MARK in name}
        states = {f"{name} {values.get(name)}" for name in arrays for values in (before, now)}
        unwatched = sorted({*model.unwatched, *(changed - arrays), *states})
        store.put(MODEL, dataclasses.replace(model, unwatched=unwatched))
