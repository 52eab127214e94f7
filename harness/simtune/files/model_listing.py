"""Lists the files that make up a model, without looking at what its code does with them."""

import contextlib
import fnmatch
import os
import re
import stat
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from simtune.core.errors import StudyError
from simtune.files.results_folder import (
    holds_only_results,
    is_own_file,
    is_own_report,
    is_results_folder,
)

MAX_FILES = 20_000  # folders count too

VERSION_CONTROL = (".git", ".gitignore", ".gitattributes", ".hg", ".svn")
CACHES = ("__pycache__", ".*_cache", ".cache", ".hypothesis", ".tox", ".nox", "slprj", "*.slxc")
EDITORS = (
    ".idea",
    ".vscode",
    ".DS_Store",
    "Thumbs.db",
    "*.asv",
    "*.bak",
    "*.autosave",
    "*.sw[op]",
    "*~",
)
OFFICE_LOCKS = ("~$*", ".~lock.*")
RECORDS = ("nohup.out", "slurm-*.out", "octave-workspace", "*.ipynb", ".ipynb_checkpoints")
NEVER_THE_MODEL = re.compile(
    "|".join(map(fnmatch.translate, (*VERSION_CONTROL, *CACHES, *EDITORS, *OFFICE_LOCKS, *RECORDS)))
)


@dataclass(frozen=True)
class ModelSources:
    """Where a model's files are to be found."""

    folder: Path  # where simulations run, and where the files' names start from
    paths: list[Path]  # files and folders that belong to it, whatever `ignore` says
    programs: list[Path]  # files that work only where they are installed
    ignore: tuple[str, ...]
    results: Path  # the job's own folder
    left_out: set[Path]  # such as logs
    is_unwatched: Callable[[Path], bool]  # frozen too, but free to change: the study file


@dataclass
class Listing:
    """What was found in a model's folders. Each entry is named by `name_of`."""

    files: dict[str, os.stat_result] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    linked: list[str] = field(default_factory=list)
    unwatched: list[str] = field(default_factory=list)


def list_model(sources: ModelSources) -> Listing:
    """List every file at or below the sources' paths. Raises past `MAX_FILES`."""
    lister = _Lister(sources)
    for path in [*sources.paths, *sources.programs]:
        lister.add_named(path)
    return lister.listing


def name_of(path: Path, folder: Path) -> str:
    """Name a path from the model's folder if it is near, so that a whole project may move."""
    if path.is_relative_to(folder):
        return path.relative_to(folder).as_posix()
    is_near = any(above.parents and path.is_relative_to(above) for above in folder.parents[:2])
    return Path(os.path.relpath(path, folder) if is_near else path).as_posix()


def path_of(name: str, folder: Path) -> Path:
    """Turn a name back into a full path."""
    return Path(os.path.normpath(folder / name))


def is_ignored(name: str, patterns: Iterable[str]) -> bool:
    """Say whether a pattern fits the file or a folder above it.

    One with a / inside counts from the model's folder, and any other at every depth.
    """
    parts = name.split("/")
    paths = ["/".join(parts[:end]) for end in range(1, len(parts) + 1)]
    for written in patterns:
        pattern = written.replace("\\", "/").rstrip("/")
        forms = paths if "/" in pattern else parts
        pattern = pattern.removeprefix("./")
        if pattern in forms or fnmatch.filter(forms, pattern):
            return True
    return False


def is_environment(folder: Path) -> bool:
    """Say whether a folder holds installed packages: a virtual, conda or Node environment."""
    marks = ("pyvenv.cfg", "conda-meta")
    return folder.name == "node_modules" or any(os.path.exists(folder / m) for m in marks)  # noqa: PTH110 (never raises)


def logs_being_written() -> set[Path]:
    """Find the files that take a running program's printed output, as in `> run.txt` or `tee`."""
    logs = set()
    for process in Path("/proc").glob("[0-9]*"):  # other systems have none, and so list no log
        with contextlib.suppress(OSError):
            is_tee = (process / "comm").read_bytes() == b"tee\n"
            descriptors = (1, 2, 3) if is_tee else (1, 2)  # 3 is the file that tee opens
            logs |= {(process / "fd" / str(number)).readlink() for number in descriptors}
    return logs


def _results_folder_of(path: Path, is_folder: bool) -> Path | None:
    """Return the results folder that a file or folder belongs to, unless it is the user's."""
    if is_folder and is_results_folder(path):
        return path if holds_only_results(path) else None
    owners = (folder for folder in path.parents[:2] if is_own_file(path, folder))
    return next(filter(is_results_folder, owners), None)


def _is_part_of_a_report(path: Path) -> bool:
    """Recognise what `simtune report --out` has written."""
    if path.suffix == ".svg" and path.parent.name == "figures":
        return is_own_report(path.parent.parent / "report.html")
    return path.suffix == ".html" and is_own_report(path)


class _Lister:
    """Walks folders, and sorts what it finds into a `Listing`."""

    def __init__(self, sources: ModelSources) -> None:
        self.sources, self.listing = sources, Listing()
        self.seen: set[str] = set()

    def add_named(self, path: Path) -> None:
        """Add a file or folder that the study names, which no pattern can leave out."""
        try:
            self._add(path, name_of(path, self.sources.folder), above=frozenset())
        except OSError as error:
            is_named = Path(error.filename or path) == path
            advice = (
                "" if is_named else " If the model does not use it, list it in simulator.ignore."
            )
            raise StudyError(
                f"Cannot read {error.filename or path}: {error.strerror}.{advice}"
            ) from error

    def _add(self, path: Path, name: str, above: frozenset[tuple[int, int]]) -> None:
        """Add a file, or a folder with all in it. `above` are the folders that lead to it."""
        status = path.stat()
        inode = status.st_dev, status.st_ino
        if name in self.seen or inode in above:  # the latter is a link that leads in a circle
            return
        self._count(name)
        if stat.S_ISREG(status.st_mode):
            self.listing.files[name] = status
        elif stat.S_ISDIR(status.st_mode):
            self.listing.folders.append(name)
            if is_results_folder(path):  # a note that is put beside results is no change
                self.listing.unwatched.append(f"{name}/")
            for entry in sorted(path.iterdir()):
                self._consider(entry, name_of(entry, self.sources.folder), above | {inode})

    def _consider(self, path: Path, name: str, above: frozenset[tuple[int, int]]) -> None:
        """Add something that was found in a folder, unless it is no part of the model."""
        if NEVER_THE_MODEL.match(path.name):
            return
        is_folder = os.path.isdir(path)  # noqa: PTH112 (never raises)
        if is_ignored(name, self.sources.ignore):
            if is_folder:  # it is kept empty, since the model may write into it
                self.listing.folders.append(name)
        elif not path.exists():
            return
        elif results := _results_folder_of(path, is_folder):
            if results != self.sources.results:  # a model may read another job's
                self.listing.linked.append(name)
            if is_folder:
                self.listing.unwatched.append(f"{name}/")
        elif is_folder and is_environment(path):
            self.listing.linked.append(name)
        elif path in self.sources.left_out or _is_part_of_a_report(path):
            self.listing.unwatched.append(name)
        else:
            if name not in self.seen and self.sources.is_unwatched(path):
                self.listing.unwatched.append(name)
            self._add(path, name, above)

    def _count(self, name: str) -> None:
        """Mark a name as seen. Past `MAX_FILES`, raise with advice on what to ignore."""
        self.seen.add(name)
        if len(self.seen) <= MAX_FILES:
            return
        groups = Counter(
            each.partition("/")[0] if "/" in each else f"*{Path(each).suffix}"
            for each in self.seen
            if not each.startswith(("/", "../"))
        )
        fullest = max(groups, key=groups.__getitem__, default=name)
        raise StudyError(
            f"The model in {self.sources.folder} has more than {MAX_FILES:,} files and folders, "
            "which is too many to copy for each seat.\n"
            f'List those that it does not need, like simulator.ignore = ["{fullest}"], or name a '
            "smaller folder in simulator.folder."
        )
