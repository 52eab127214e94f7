"""Sees to it that a results folder has one writer, and nothing of the user's to overwrite."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from simtune.core.errors import StudyError
from simtune.files.results_folder import LOCK, STORE, files_in_the_way

LOCK_SECONDS = 2.0  # `status` holds the lock for an instant, to see whether it is free


def is_running(folder: Path) -> bool:
    """Say whether a job holds the folder's lock."""
    with contextlib.suppress(OSError):  # a read-only disk has no writer
        try:
            if (folder / LOCK).exists():
                with FileLock(folder / LOCK, timeout=0):
                    pass
        except Timeout:
            return True
    return False


@contextlib.contextmanager
def sole_writer(folder: Path) -> Iterator[None]:
    """Create and lock the folder. Refuse one that is in use, or has files to be overwritten."""
    file = folder / STORE
    has_store = file.exists() and file.stat().st_size > 0
    # A job that has only just begun has no store yet either. Its lock refuses a second one.
    if not has_store and (present := files_in_the_way(folder)) and not is_running(folder):
        raise StudyError(
            f"{folder} holds {present[0].relative_to(folder)} but no {STORE}, or an empty "
            "one, and simtune never overwrites your files. Choose another folder with --out."
        )
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(folder / LOCK, timeout=LOCK_SECONDS))
        except Timeout:
            raise StudyError(
                f"Another simtune is already running in {folder}. `simtune status` shows it."
            ) from None
        except OSError as error:
            raise StudyError(f"Cannot write results to {folder}: {error.strerror}") from error
        yield
