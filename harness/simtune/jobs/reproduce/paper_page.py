"""The report of `simtune reproduce paper`: its claims, then Figures 1 to 3 and Table 2."""

import contextlib
from collections import defaultdict

import numpy as np

from simtune.core.errors import StudyError
from simtune.jobs.reproduce.paper_fronts import LONGEST, REFERENCES, SHORTEST, Score
from simtune.jobs.reproduce.paper_result import read_paper
from simtune.jobs.transfer.page import transfer_parts
from simtune.reporting.drawing import COLOURS, GREY, new_figure, to_chart
from simtune.reporting.page import HtmlTable, Page, Part
from simtune.store.store import Store


def build_page(store: Store) -> Page:
    """Build the page of the paper's experiments in this store, finished or not."""
    result = read_paper(store)
    parts = []
    if result.claims:
        rows = [
            ["held" if claim.held else "not held", claim.text, claim.measured]
            for claim in result.claims
        ]
        text = "A claim about a difference holds only if a paired test finds that difference."
        parts.append(Part("The claims", text, table=HtmlTable(["here", "claim", "measured"], rows)))
    with contextlib.suppress(StudyError):  # the transfer study has not begun
        parts += transfer_parts(result.transfer)
    if result.fronts:
        parts.append(_fronts_part(result.fronts))
    return Page("simtune reproduce paper: Thomaser et al. (2023)", result.verdict(), parts)


def _fronts_part(scores: list[Score]) -> Part:
    figure = new_figure(4.0)
    panels = figure.subplots(1, len(REFERENCES))
    colours = [GREY, *reversed(COLOURS[:5])]
    for axes, function in zip(panels, REFERENCES, strict=True):
        lines = defaultdict(list)
        for score in scores:
            if score["function"] == function:
                lines[score["line"]].append((score["iterations"], np.mean(score["utilities"])))
        for (line, points), colour in zip(lines.items(), colours, strict=True):
            style = ".:" if line in (SHORTEST, LONGEST) else "o-"
            iterations, utilities = np.array(points).T
            axes.semilogy(iterations, utilities, style, color=colour, ms=4, label=line)
        axes.set(title=f"on f{function}", xlabel="iterations", ylabel="utility")
    handles, labels = panels[-1].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper center", ncols=6)
    text = (
        "The counterpart of Figure 2, on ten fresh instances; lower is better. Solid lines use "
        "each budget's own set. A dotted line is one set of that function, used at every budget."
    )
    return Part(
        "Across functions and budgets", text, to_chart("transfer-between-functions", figure)
    )
