"""Chooses the results folder of a job that was given none."""

import contextlib
import hashlib
import itertools
import logging
import os
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_state_path

from simtune.core.errors import SimtuneError
from simtune.files.results_folder import STORE
from simtune.store.store import read_store
from simtune.study.identity import changed_settings
from simtune.study.study import PROBLEM, Study

log = logging.getLogger(__name__)


def default_folder(source: str | Path | Study, study: Study, job: str = "run") -> Path:
    """Choose runs/<name of the study file>, or another name if another study has that one.

    If the study has been run from another working directory, its folder there is used again.
    """
    folder = usual_folder(source, study, job)
    if isinstance(source, Study):
        return folder
    file, name = Path(source).resolve(), _name(source, study, job)
    if not (folder / STORE).exists() and (earlier := _earlier_folder(file, name, study)):
        with contextlib.suppress(OSError):  # for scripts that look in the usual place
            folder.parent.mkdir(exist_ok=True)
            folder.symlink_to(earlier, target_is_directory=True)
        return earlier
    with contextlib.suppress(OSError):  # the home folder may be read-only
        _bookmark(file, name).parent.mkdir(parents=True, exist_ok=True)
        _bookmark(file, name).write_bytes(os.fsencode(folder.resolve()))
    return folder


def usual_folder(source: str | Path | Study, study: Study, job: str = "run") -> Path:
    """Choose the first name under runs/ that no other study has taken."""
    name = _name(source, study, job)
    names = _other_names(name, study)
    folders = (Path("runs", each) for each in itertools.chain([name], names))
    return next(folder for folder in folders if not _belongs_to_another_study(folder, study))


def _name(source: str | Path | Study, study: Study, job: str) -> str:
    """Return the folder's name. Each job and stand-in has its own, so none blocks the real run."""
    name = "study" if isinstance(source, Study) else Path(source).stem
    if job != "run" and job not in name:
        name += f"-{job}"
    simulator = study.simulator
    if simulator is None or not simulator.stand_in:
        return name
    is_swapped = getattr(simulator, "replaces", None)
    is_unmarked_mock = simulator.kind == "mock" and "mock" not in name
    return f"{name}-{simulator.kind}" if is_swapped or is_unmarked_mock else name


def _other_names(name: str, study: Study) -> Iterator[str]:
    longer = f"{study.require_simulator().home.name}-{name}"
    yield longer
    yield from (f"{longer}-{number}" for number in itertools.count(2))


def _belongs_to_another_study(folder: Path, study: Study) -> bool:
    """Say whether the folder's study lies in another place than this one, and is still there."""
    theirs = _study_in(folder)
    if not (theirs and theirs.simulator and theirs.simulator.folder and study.simulator):
        return False
    their_home, our_home = theirs.simulator.folder, study.simulator.home
    # Format 1 knew the place only as the folder of one of the model's files.
    is_same_place = their_home == our_home or any(
        file.parent == their_home for file in study.simulator.files()
    )
    # A copy of a whole project brings its results along, which then lie inside the new place.
    was_copied = (
        folder.resolve().is_relative_to(our_home) and (their_home / folder / STORE).exists()
    )
    return their_home.exists() and not is_same_place and not was_copied


def _earlier_folder(file: Path, name: str, study: Study) -> Path | None:
    """Find where this study has been run before, if that job can go on with these settings."""
    places = [above / "runs" / name for above in file.parents]
    with contextlib.suppress(OSError):
        places.insert(0, Path(os.fsdecode(_bookmark(file, name).read_bytes())))
    for place in places:
        theirs = _study_in(place)
        home = _home_of(theirs) if theirs else None
        has_moved_along = home and not home.exists() and place.is_relative_to(file.parent)
        if theirs is None or not (home in (None, _home_of(study)) or has_moved_along):
            continue
        sections = ("seed", *PROBLEM, "warm_start", "optimizer", "pool", "tuning")
        if not changed_settings(theirs, study, sections):
            return place
        log.warning("This study also has results in %s, under other settings.", place)
        break
    return None


def _home_of(study: Study) -> Path | None:
    return study.simulator.folder if study.simulator else None


def _bookmark(file: Path, name: str) -> Path:
    """Name the file that remembers a study's last default folder."""
    digest = hashlib.sha256(os.fsencode(file / name)).hexdigest()[:32]
    return user_state_path("simtune") / "folders" / digest


def _study_in(folder: Path) -> Study | None:
    with contextlib.suppress(SimtuneError, OSError), read_store(folder) as store:
        return store.study()
    return None
