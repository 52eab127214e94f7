"""A job's local working folder, which the next job removes if this one is killed."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

PREFIX = "simtune-job-"


@contextlib.contextmanager
def scratch_folder(parent: Path) -> Iterator[Path]:
    _sweep(parent)
    folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
    try:
        with FileLock(folder / "owner.lock"):
            (folder / "owned").touch()  # only now does a free lock mean a dead owner
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _sweep(parent: Path) -> None:
    for folder in parent.glob(f"{PREFIX}*"):
        with contextlib.suppress(Timeout, OSError):  # in use, or another user's
            if (folder / "owned").exists():
                with FileLock(folder / "owner.lock", timeout=0):
                    shutil.rmtree(folder, ignore_errors=True)
