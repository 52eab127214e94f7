"""A model as it was when its job began: a record of every file, and an archive of their contents.

`model_listing.py` decides which files belong to it.

Files are taken smallest first. Each seat gets its own copy of the first `COPIED_BYTES`. Up to
`ARCHIVED_BYTES` the seats share one copy. Larger data stays where it is, and is known by its size
and its time of change, so that no amount of it delays a start.
"""

import dataclasses
import hashlib
import io
import json
import os
import shutil
import tarfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock

from simtune.core.errors import StudyError
from simtune.files.model_listing import (
    NEVER_THE_MODEL,
    ModelSources,
    is_ignored,
    list_model,
    name_of,
    path_of,
)
from simtune.files.results_folder import draft_of

COPIED_BYTES = 50_000_000
ARCHIVED_BYTES = 500_000_000

Placement = Literal["copied", "shared", "in place", "installed"]


@dataclass(frozen=True)
class ModelFile:
    """The record of one file: where the seats find it, and what identifies its content."""

    placement: Placement
    size: int
    modified: int  # in nanoseconds
    digest: str | None  # SHA-256; None for data that stays in place

    @property
    def is_archived(self) -> bool:
        return self.placement in ("copied", "shared")

    def matches(self, other: "ModelFile") -> bool:
        """Say whether the contents are the same: by digest, or else by size and time of change."""
        if self.digest and other.digest:
            return self.digest == other.digest
        return (self.size, self.modified) == (other.size, other.modified)


@dataclass(frozen=True)
class FrozenModel:
    """The record of a whole model. Its files and folders are named from the model's folder."""

    files: dict[str, ModelFile] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    linked: list[str] = field(default_factory=list)  # environments and results; not compared
    # Digests of what else the results depend on, such as the values in a function's closure.
    values: dict[str, str] = field(default_factory=dict)
    # Names that do not count as a change: logs, the study itself, and a function's own counters.
    # Below one that ends with /, files may come and go.
    unwatched: list[str] = field(default_factory=list)

    @property
    def archive_name(self) -> str | None:
        """The archive's file name, or None if no file is archived.

        It derives from the contents, so that a new archive never replaces one in use.
        """
        contents = {name: file.digest for name, file in self.files.items() if file.is_archived}
        digest = hashlib.sha256(json.dumps(contents, sort_keys=True).encode()).hexdigest()
        return f"model-{digest[:12]}.tar" if contents else None


def survey(sources: ModelSources) -> FrozenModel:
    """Record the model's files as they are now."""
    listing = list_model(sources)
    installed = {name_of(path, sources.folder) for path in sources.programs}
    files, total = {}, 0
    for name, status in sorted(listing.files.items(), key=lambda entry: entry[1].st_size):
        placement: Placement = "installed"
        if name not in installed:
            total += status.st_size
            placement = _placement(total)
        files[name] = describe(path_of(name, sources.folder), placement)
    return FrozenModel(files, listing.folders, listing.linked, unwatched=listing.unwatched)


def describe(path: Path, placement: Placement) -> ModelFile:
    """Record one file as it is now."""
    try:
        status = path.stat()
        digest = None if placement == "in place" else digest_of(path)
    except OSError as error:
        raise StudyError(
            f"Cannot read {path}: {error.strerror}. "
            "If the model does not use it, list it in simulator.ignore."
        ) from error
    return ModelFile(placement, status.st_size, status.st_mtime_ns, digest)


def digest_of(path: Path) -> str:
    """Return the SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _placement(total_bytes: int) -> Placement:
    if total_bytes <= COPIED_BYTES:
        return "copied"
    return "shared" if total_bytes <= ARCHIVED_BYTES else "in place"


def changed_files(before: FrozenModel, after: FrozenModel, ignore: tuple[str, ...]) -> list[str]:
    """Describe each file that differs, in a few words."""
    # A file that both have is compared even if it once was a log.
    unwatched = {*before.unwatched, *after.unwatched}
    open_folders = tuple(name for name in unwatched if name.endswith("/"))
    changes = []
    for name in sorted({*before.files, *after.files}):
        old, new = before.files.get(name), after.files.get(name)
        if old and new:
            if not old.matches(new) and name not in after.unwatched:
                changes.append(f"{name} has changed")
        elif name in unwatched or name.startswith(open_folders):
            continue
        elif not (old and _is_now_left_out(name, ignore)):
            changes.append(f"{name} {'is gone' if old else 'is new'}")
    return changes


def _is_now_left_out(name: str, ignore: tuple[str, ...]) -> bool:
    return is_ignored(name, ignore) or any(map(NEVER_THE_MODEL.match, name.split("/")))


def changed_values(before: FrozenModel, after: FrozenModel) -> list[str]:
    """Describe each of the other values that differs, in a few words."""
    unwatched = {*before.unwatched, *after.unwatched}
    names = differing_keys(before.values, after.values)
    return [
        f"{name} has changed"
        for name in names
        if not unwatched & {name, f"{name} {after.values.get(name)}"}
    ]


def differing_keys(one: Mapping[str, str], other: Mapping[str, str]) -> Iterator[str]:
    """Yield, in sorted order, the keys whose values differ or that only one mapping has."""
    return (name for name in sorted({*one, *other}) if one.get(name) != other.get(name))


def write_archive(model: FrozenModel, folder: Path, results: Path) -> FrozenModel:
    """Archive the model in `folder` into `results`, and return the record of what went in.

    That differs from `model` only if a file has been saved since it was surveyed.
    """
    if model.archive_name is None:
        return model
    files, draft = dict(model.files), draft_of(results / "model.tar")
    try:
        draft.touch(mode=0o600)  # it may hold files that only their owner may read
        with draft.open("wb") as stream, tarfile.open(fileobj=stream, mode="w") as archive:
            for name, file in model.files.items():
                if file.is_archived:
                    files[name] = _add(archive, name, path_of(name, folder), file)
            archive.close()
            stream.flush()
            os.fsync(stream.fileno())
        archived = dataclasses.replace(model, files=files)
        draft.replace(results / str(archived.archive_name))
    except OSError as error:
        raise StudyError(f"Cannot keep a copy of the model in {results}: {error}") from error
    finally:
        draft.unlink(missing_ok=True)
    return archived


def _add(archive: tarfile.TarFile, name: str, path: Path, file: ModelFile) -> ModelFile:
    """Add a file to the archive, and return the record of the content that was read."""
    status, content = path.stat(), path.read_bytes()
    member = tarfile.TarInfo(member_name(name))
    member.size = len(content)
    member.mode = status.st_mode & 0o777
    member.mtime = status.st_mtime
    archive.addfile(member, io.BytesIO(content))
    digest = hashlib.sha256(content).hexdigest()
    return ModelFile(file.placement, len(content), status.st_mtime_ns, digest)


def member_name(name: str) -> str:
    """Give a file a place inside the archive, also one from outside the model's folder."""
    if Path(name).is_absolute() or name.startswith("../"):
        return "outside/" + name.replace(":", "").replace("../", "up/").lstrip("/")
    return f"model/{name}"


def is_archive_whole(model: FrozenModel, results: Path) -> bool:
    """Say whether the archive in `results` holds exactly the recorded contents."""
    if model.archive_name is None:
        return True
    expected = {
        member_name(name): file.digest for name, file in model.files.items() if file.is_archived
    }
    try:
        with tarfile.open(results / model.archive_name) as archive:
            found = {
                member.name: hashlib.sha256(content.read()).hexdigest()
                for member in archive
                if (content := archive.extractfile(member))
            }
    except (OSError, tarfile.TarError):
        return False
    return found == expected


def unpacked_in(scratch: Path) -> Path:
    """Name the folder from which the seats of one machine take their copies."""
    return scratch / "frozen"


def unpack(fetch: Callable[[], bytes], scratch: Path) -> None:
    """Unpack an archive in a job's scratch folder, unless another process has done so."""
    folder = unpacked_in(scratch)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            with tarfile.open(fileobj=io.BytesIO(fetch())) as archive:
                archive.extractall(draft, filter="data")
            draft.replace(folder)
