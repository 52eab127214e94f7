"""`simtune report`: one offline HTML file for any job, finished or not."""

import contextlib
import importlib
from pathlib import Path

from simtune.errors import StudyError
from simtune.jobs.job import stored_study
from simtune.jobs.wording import stand_in_warning
from simtune.reporting.drawing import house_style
from simtune.reporting.page import Page, write_page
from simtune.store.database import Database


def report(folder: str | Path) -> Path:
    """Write report.html and figures/*.svg into a results folder, and return the report's path."""
    with contextlib.closing(Database(Path(folder))) as database:
        snapshot = database.snapshot()
    with contextlib.closing(snapshot), house_style():
        job = snapshot.get("job").removeprefix("reproduce ")
        page: Page = importlib.import_module(f"{__package__}.{job}_page").build(snapshot)
        versions = ", ".join(f"{name} {v}" for name, v in snapshot.get("versions")[-1].items())
        stamp = (
            "" if job in ("tune", "thesis") else stand_in_warning(stored_study(snapshot).stand_in)
        )
        try:
            notice = _notice(snapshot)
            return write_page(page, Path(folder), notice=notice, footer=versions, stamp=stamp)
        except OSError as error:
            raise StudyError(f"Cannot write the report to {folder}: {error.strerror}") from error


def _notice(database: Database) -> str:
    lines = []
    if database.get("state") != "finished":
        lines += ["This job has not finished; the report shows it so far.", database.get("message")]
    if changes := database.get("accepted_changes"):
        lines.append(f"The model was changed part-way: {', '.join(changes)}.")
    return "\n".join(filter(None, lines))
