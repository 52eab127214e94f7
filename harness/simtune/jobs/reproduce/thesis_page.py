"""The report of `simtune reproduce thesis`: Tables III and IV, and the progress curves."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from pandas import DataFrame

from simtune.core.wording import counted
from simtune.jobs.reproduce.thesis_result import (
    LABELS,
    LEGEND,
    METHODS,
    PRINTED_METHODS,
    PRINTED_TALLY,
    ThesisResult,
    read_thesis,
)
from simtune.reporting.drawing import BLUE, GREEN, GREY, RED, new_figure, to_chart
from simtune.reporting.page import HtmlTable, Page, Part
from simtune.store.store import Store

TITLE = "simtune reproduce thesis: Lubben (2017)"
COLOURS = dict(zip(METHODS, (GREY, BLUE, GREEN, RED), strict=True))
PANELS_ACROSS = 4


def build_page(store: Store) -> Page:
    """Build the page of the thesis's experiment in this store, finished or not."""
    result = read_thesis(store)
    if not result.rows:
        return Page(TITLE, "No problem is finished yet.", shows_simulations=False)
    wins = {tally.label: tally.wins for tally in result.tallies()}
    problems = counted(len(result.rows) // len(METHODS), "problem")
    answer = (
        f"On unseen instances, the MIES beats the GA on {wins['MIES']} of {problems}, and tuning "
        f"the structure and then the parameters does on {wins['two-stage']}."
    )
    parts = [_tallies_part(result), _scores_part(result)]
    for dimension, rows in result.table.groupby("dimension"):
        parts.append(_progress_part(str(dimension), rows))
    return Page(TITLE, answer, parts, shows_simulations=False)


def _tallies_part(result: ThesisResult) -> Part:
    header = ["method", "problems", "beats the GA", "better at 95%", "worse at 95%"]
    text = f"The GA, the MIES and the two stages search with equally many runs. {PRINTED_TALLY}"
    return Part("Against the GA", text, table=HtmlTable(header, result.tallies()))


def _scores_part(result: ThesisResult) -> Part:
    printed = (f"printed {LABELS[method]}" for method in PRINTED_METHODS)
    header = ["function", "dimension", *LABELS.values(), *printed]
    return Part("Tables III and IV", " ".join(LEGEND), table=HtmlTable(header, result.score_rows()))


def _progress_part(dimension: str, rows: DataFrame) -> Part:
    functions = rows.function.nunique()
    height = math.ceil(functions / PANELS_ACROSS)
    figure = new_figure(0.8 + 1.6 * height)
    for place, (function, problem) in enumerate(rows.groupby("function"), start=1):
        axes = figure.add_subplot(height, min(functions, PANELS_ACROSS), place)
        _draw_progress(
            axes, f"f{function}", dict(zip(problem.method, problem.progress, strict=True))
        )
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside upper right", ncols=len(METHODS))
    figure.supxlabel("generation", fontsize="medium")
    text = (
        "The best score so far on the search's own instances, on log scales; lower is better. "
        "An ERT begins once a run has reached the target. "
        "The first of the two stages is the GA's search, so their lines coincide until halfway."
    )
    return Part(
        f"Progress in {dimension} dimensions", text, to_chart(f"progress-{dimension}d", figure)
    )


def _draw_progress(axes: Axes, name: str, curves: dict[str, list[tuple[float, float]]]) -> None:
    """Plot each method's ERT by generation, or its FCE where no method has an ERT."""
    has_ert = any(math.isfinite(curve[-1][0]) for curve in curves.values())
    generations = max(map(len, curves.values()))
    for method, curve in curves.items():
        scores = [ert if has_ert else fce for ert, fce in curve]
        scores += scores[-1:] * (generations - len(scores))  # the common variants need just one
        # Dots, because a line does not show an ERT that only the last generation has.
        steps = range(1, generations + 1)
        axes.plot(steps, scores, ".-", ms=3, color=COLOURS[method], label=LABELS[method])
    axes.set(title=f"{name}: {'ERT' if has_ert else 'FCE'}", xlim=(0.7, generations + 0.3))
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.set_yscale("log")
    # Most panels span less than a decade, where a log scale has no ticks of its own.
    axes.set_yticks(np.geomspace(*axes.get_ylim(), 7)[1::2].tolist())
    axes.yaxis.set_major_formatter(lambda value, _: f"{float(f'{value:.3g}'):.10g}")
    axes.minorticks_off()
