"""A job's local working folder, which the next job removes if this one is killed."""

import contextlib
import tempfile
import uuid
from pathlib import Path

from simtune_bridge.processes import orphans

PREFIX = "simtune-job-"


def scratch_folder(name: str | None = None) -> contextlib.AbstractContextManager[Path]:
    """Make a scratch folder, or join the one of this `name` that other processes may be using."""
    fresh = PREFIX + uuid.uuid4().hex[:12]
    return orphans.temporary(Path(tempfile.gettempdir(), name or fresh))
