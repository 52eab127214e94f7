"""Takes a worker and its model's files to a node that may share no disk with the driver.

A worker is full of the driver's paths. They are taken out as it is pickled, and the node's own are
put in as it is unpickled, so no simulator needs to know that it has been moved.
"""

import hashlib
import io
import os
import pickle
import shutil
import tarfile
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import cloudpickle
from filelock import FileLock

from simtune.pool.worker import Worker


@dataclass(frozen=True)
class Cargo:
    scratch: Path  # the job's, on the driver's machine
    digests: dict[Path, str | None]  # of each of the model's files
    folders: frozenset[Path]  # that hold them

    @property
    def archive(self) -> Path:
        return self.scratch / "model.tar"


def pack(roots: Iterable[Path], files: Iterable[Path], scratch: Path) -> Cargo:
    """Archive the `files` found at or under `roots`. Nodes that join later get this version too."""
    digests = {file: _digest(file) for file in files}
    folders = {file.parent for file in digests} | {root for root in roots if root.is_dir()}
    cargo = Cargo(scratch, digests, frozenset(f for f in folders if f != f.parent))
    with tarfile.open(cargo.archive, "w", dereference=True) as archive:
        for path in [*cargo.folders, *digests]:
            archive.add(path, _below_anchor(path), recursive=False)
    return cargo


def dump_worker(worker: Worker, cargo: Cargo, log: Path) -> bytes:
    movable = {str(path) for path in [*cargo.digests, *cargo.folders, cargo.scratch, log]}

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, value: object) -> bytes | None:
            if not isinstance(value, str | Path):
                return None
            path, rest = str(value), ""
            if path.startswith(f"{cargo.scratch}{os.sep}"):
                path, rest = str(cargo.scratch), path.removeprefix(str(cargo.scratch))
            elif path not in movable and (colon := path.rfind(":")) > 0:  # "sim.py:simulate"
                path, rest = path[:colon], path[colon:]
            return pickle.dumps((type(value), Path(path), rest)) if path in movable else None

    stream = io.BytesIO()
    Pickler(stream).dump(worker)
    return stream.getvalue()


def load_worker(dumped: bytes, places: dict[Path, Path]) -> Worker:
    """`places` has the node's path for each of the driver's that differs."""

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, taken_out: bytes) -> object:
            kind, path, rest = pickle.loads(taken_out)
            return kind(f"{places.get(path, path)}{rest}")

    worker: Worker = Unpickler(io.BytesIO(dumped)).load()
    return worker


def unpack(cargo: Cargo, scratch: Path, fetch: Callable[[], bytes]) -> dict[Path, Path]:
    """Say where each file is on this node. One that has them all already uses them in place."""
    present = {file for file, digest in cargo.digests.items() if _digest(file) == digest}
    if len(present) == len(cargo.digests) and all(map(Path.is_dir, cargo.folders)):
        return {}
    copy = scratch / "model"
    with FileLock(copy.with_suffix(".lock")):
        if not copy.exists():
            draft = copy.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            with tarfile.open(fileobj=io.BytesIO(fetch())) as archive:
                archive.extractall(draft, filter="data")
            draft.replace(copy)
    # An installed program, such as a solver or a Python, needs the libraries around it.
    company = Counter(file.parent for file in cargo.digests)
    installed = {f for f in present if os.access(f, os.X_OK) and company[f.parent] == 1}
    moved = {*cargo.digests, *cargo.folders} - installed
    return {path: copy / _below_anchor(path) for path in moved}


def _below_anchor(path: Path) -> Path:
    return path.relative_to(path.anchor)


def _digest(file: Path) -> str | None:
    try:
        with file.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError:
        return None
