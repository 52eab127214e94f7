"""The report of `simtune reproduce thesis`: Tables III and IV, and the progress curves."""

from simtune.reporting.page import Page, Part, Table
from simtune.reproduce.thesis_result import read_thesis
from simtune.store.database import Database

TITLE = "simtune reproduce thesis: Lubben (2017)"
COLUMNS = ["function", "dimension", "method", "ert", "fce", "printed_ert", "printed_fce"]


def build(database: Database) -> Page:
    result = read_thesis(database)
    if not result.rows:
        return Page(TITLE, "No problem is finished yet.")
    rows = result.table[result.table.method == "two-stage"]
    answer = (
        f"On unseen instances, tuning the structure and then the parameters beats the GA on "
        f"{rows.beats_ga.sum()} of {len(rows)} problems."
    )
    text = "The best score so far in each generation of the search; lower is better."
    parts = [Part("Progress", text, chart) for chart in result.charts()]
    table = result.table[COLUMNS]
    cells = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    text = "Ours are scored on unseen instances. The printed ones are the scores selected by."
    return Page(
        TITLE, answer, [*parts, Part("Tables III and IV", text, table=Table(COLUMNS, cells))]
    )
