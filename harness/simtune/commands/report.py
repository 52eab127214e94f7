"""`simtune report`: one offline HTML file for any job, finished or not."""

import os
import tempfile
from pathlib import Path

from simtune.jobs import job_kind
from simtune.store.entries import JOB
from simtune.store.store import read_store


def report(folder: str | Path, out: str | Path | None = None) -> Path:
    """Write report.html and figures/*.svg, and return the report's path.

    They go to `out`, else into the results folder or, if that is read-only, a temporary folder.
    """
    folder = Path(folder)
    with read_store(folder) as store:
        kind = job_kind(store.get(JOB))
    if out is None and not os.access(folder, os.W_OK):
        out = tempfile.mkdtemp(prefix="simtune-report-")
    return kind.write_report(folder, Path(out or folder))
