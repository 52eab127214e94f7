"""Writes a job's page as a report, with the notices that every report has."""

from collections.abc import Callable
from pathlib import Path

from simtune.core.errors import StudyError
from simtune.core.wording import stand_in_warning
from simtune.reporting.drawing import house_style
from simtune.reporting.page import Page, write_page
from simtune.store.entries import ACCEPTED_CHANGES, MESSAGE, STATE, VERSIONS
from simtune.store.store import Store, read_store


def write_report(folder: Path, out: Path, build_page: Callable[[Store], Page]) -> Path:
    """Build the page of the job in `folder`, write it to `out`, and return the report's path."""
    with read_store(folder, is_slow=True) as store, house_style():
        page = build_page(store)
        latest = store.get(VERSIONS)[-1]
        versions = ", ".join(f"{name} {version}" for name, version in latest.items())
        stamp = stand_in_warning(store.study().stand_in) if page.shows_simulations else ""
        try:
            out.mkdir(parents=True, exist_ok=True)
            return write_page(page, out, notice=_notice(store), footer=versions, stamp=stamp)
        except OSError as error:
            raise StudyError(f"Cannot write the report to {out}: {error.strerror}") from error


def _notice(store: Store) -> str:
    """Return the warnings for the top of a report: an unfinished job, or a changed model."""
    lines = []
    if store.get(STATE) != "finished":
        lines += ["This job has not finished; the report shows it so far.", store.get(MESSAGE)]
    if changes := store.get(ACCEPTED_CHANGES):
        lines.append(f"The model was changed part-way: {', '.join(changes)}.")
    return "\n".join(filter(None, lines))
