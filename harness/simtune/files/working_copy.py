"""One seat's own copy of a frozen model, in which its simulations may read and write."""

import contextlib
import itertools
import os
import shutil
from pathlib import Path

from simtune.core.errors import JobError, StudyError
from simtune.files.frozen_model import FrozenModel, describe, member_name, unpacked_in
from simtune.files.model_listing import is_ignored, path_of

MOST_NEIGHBOURS = 100

Stamp = tuple[int, int] | None  # a file's size and time of change; None if it is missing


class WorkingCopy:
    """A copy of the model that mirrors the originals' full paths below `root`.

    So a path like `../data` leads the same way as it does among the originals.
    """

    def __init__(
        self, model: FrozenModel, original: Path, ignore: tuple[str, ...], scratch: Path, root: Path
    ) -> None:
        self.model, self.original, self.root = model, original, root
        self.ignore = ignore
        self.unpacked = unpacked_in(scratch)
        self.folder = self._place(".")
        self._stamps: dict[Path, Stamp] = {}  # of all in the copy, as it was made
        # The files that this seat has no copy of, which therefore must not change.
        self._watched: dict[str, tuple[Path, Stamp]] = {}
        self._neighbours: dict[str, Path] = {}  # see `_mark_neighbours`

    def make(self) -> None:
        """Create the copy, and begin to watch the files that this seat has no copy of."""
        self._fill()
        self._mark_neighbours()
        self._watched = {
            name: self._watch(name)
            for name, file in self.model.files.items()
            if file.placement != "copied"
        }

    def locate(self, path: Path) -> Path:
        """Find the copy of a file or folder. One that is not copied is used where it is."""
        copy = self._mirror(Path(os.path.normpath(path)))
        is_copied = copy in self._stamps and not copy.is_symlink()
        return copy if is_copied else path

    def verify(self) -> None:
        """Stop the job if a file has changed that all seats read, or the model has missed one."""
        for name, link in self._neighbours.items():
            if link.is_symlink() and link.lstat().st_atime:
                raise StudyError(
                    f"The model has looked into {name}, which lies outside its folder and so is "
                    f'not frozen with it. Add simulator.depends_on = ["{name}"], or list it in '
                    "simulator.ignore if the model does not need it."
                )
        for name, (path, stamp) in self._watched.items():
            if _stamp(path) != stamp:
                raise self._changed(name)

    def restore(self) -> None:
        """Undo whatever simulations have written, so that none can read another's files."""
        found = set(_walk(self.root)) - set(self._neighbours.values())
        for path in found:
            if path not in self._stamps or self._stamps[path] not in (None, _stamp(path)):
                _remove(path)
        if not all(map(os.path.lexists, self._stamps)):
            self._fill()

    def remove(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)

    def _fill(self) -> None:
        """Add all that is missing."""
        for name in (".", *self.model.folders):
            self._place(name).mkdir(parents=True, exist_ok=True)
        in_links = tuple(f"{name}/" for name in self.model.linked)
        for name in (*self.model.linked, *self.model.files):
            if not os.path.lexists(self._place(name)) and not name.startswith(in_links):
                self._add(name)
        made = set(_walk(self.root)) - set(self._neighbours.values())
        self._stamps = {path: None if path.is_dir() else _stamp(path) for path in made}

    def _mark_neighbours(self) -> None:
        """Put a dead link in the place of each folder beside the model's.

        A model that lists `../data/*.csv` would find nothing in the copy, and might go on without
        a word. Following a link sets its time of access, which `verify` notices.
        """
        with contextlib.suppress(OSError, NotImplementedError):  # not every system can do this
            for path in itertools.islice(self.original.parent.iterdir(), MOST_NEIGHBOURS):
                name, link = f"../{path.name}", self._mirror(path)
                is_package = os.path.exists(path / "__init__.py")  # noqa: PTH110 (never raises)
                is_hidden = path.name.startswith(".") or is_ignored(name, self.ignore)
                if path.is_dir() and not (is_package or is_hidden or os.path.lexists(link)):
                    link.symlink_to("not frozen")
                    os.utime(link, (0, 0), follow_symlinks=False)
                    self._neighbours[name] = link

    def _add(self, name: str) -> None:
        file, place = self.model.files.get(name), self._place(name)
        place.parent.mkdir(parents=True, exist_ok=True)
        if file is None or not file.is_archived:
            place.symlink_to(path_of(name, self.original))
        elif file.placement == "shared":
            place.hardlink_to(self.unpacked / member_name(name))
        else:
            shutil.copy2(self.unpacked / member_name(name), place)

    def _watch(self, name: str) -> tuple[Path, Stamp]:
        """Return where the seats read a file, and its stamp. Raises if it has changed already."""
        file = self.model.files[name]
        if file.is_archived:
            path = self.unpacked / member_name(name)
            stamp = _stamp(path)
            # An archive keeps times to about a microsecond.
            is_same = stamp and stamp[0] == file.size and abs(stamp[1] - file.modified) < 10_000
        else:
            path = path_of(name, self.original)
            stamp = _stamp(path)
            try:
                is_same = file.matches(describe(path, file.placement))
            except StudyError:
                raise JobError(
                    f"{path} is not on this worker's machine. It is too large to copy, or an "
                    "installed program, so every node needs it at that path."
                ) from None
        if not is_same:
            raise self._changed(name)
        return path, stamp

    def _changed(self, name: str) -> JobError:
        if self.model.files[name].placement == "installed":
            cause = "It is an installed program, of which the job has no copy."
        else:
            cause = (
                "It is too large for each seat to have its own copy. If the model itself writes "
                "it, delete it or list it in simulator.ignore."
            )
        return JobError(
            f"{name} has changed while the job was running, so the job has stopped. {cause}\n"
            "No result since the change was stored. The same command goes on from here."
        )

    def _place(self, name: str) -> Path:
        return self._mirror(path_of(name, self.original))

    def _mirror(self, path: Path) -> Path:
        return self.root / path.drive.strip(":\\") / path.relative_to(path.anchor)


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _walk(root: Path) -> list[Path]:
    """List all below a folder, without following links."""
    found = []
    with contextlib.suppress(OSError), os.scandir(root) as entries:
        for entry in entries:
            found.append(Path(entry))
            if entry.is_dir(follow_symlinks=False):
                found += _walk(Path(entry))
    return found


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
