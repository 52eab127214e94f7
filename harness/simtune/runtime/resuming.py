"""Decides whether a job may go on in a folder that has been used before."""

import shutil
import textwrap
from pathlib import Path

from simtune.core.errors import StudyError, list_faults
from simtune.files.frozen_model import FrozenModel
from simtune.pool.receipts import receipts_of
from simtune.runtime.freezing import can_go_on_frozen, model_changes
from simtune.runtime.job import JobKind, JobOptions
from simtune.store.entries import ACCEPTED_CHANGES, JOB
from simtune.store.store import Store
from simtune.study.identity import changed_settings
from simtune.study.study import Study


def check_resume(
    kind: JobKind, study: Study, model: FrozenModel, store: Store, options: JobOptions
) -> bool:
    """Refuse a study or model that the stored results do not belong to.

    A store with no results yet is cleared instead. Returns whether the job goes on after a change.
    """
    folder = store.folder
    if store.get(JOB) != kind.name:
        raise StudyError(
            f"{folder} belongs to `simtune {store.get(JOB)}`. Choose another with --out."
        )
    settings = changed_settings(store.study(), study, kind.sections)
    files = model_changes(store, model, study)
    if not settings and not files:
        return False
    if not kind.has_results(store):
        shutil.rmtree(receipts_of(folder), ignore_errors=True)
        store.clear()
    elif settings:
        raise StudyError(
            f"{folder} holds results of a different study:\n{_indented(settings + files)}\n"
            "Undo the change to resume, or start afresh in another folder with --out."
        )
    elif options.accept_model_change:
        store.put(ACCEPTED_CHANGES, [*store.get(ACCEPTED_CHANGES), *files])
    else:
        raise _changed_model_error(folder, files, can_go_on_frozen(store, model))
    return True


def _changed_model_error(folder: Path, changes: list[str], only_files_differ: bool) -> StudyError:
    lines = [f"The model has changed since {folder} began:", _indented(changes)]
    if only_files_differ:
        lines += [
            "To go on with the model as it was then, add --frozen-model.",
            "If the model does not use these files, list them in simulator.ignore.",
        ]
    lines += [
        "If the results so far hold for the new model too, add --accept-model-change.",
        "To start afresh, name another folder with --out.",
    ]
    return StudyError("\n".join(lines))


def _indented(changes: list[str]) -> str:
    return textwrap.indent(list_faults(changes), "  ")
