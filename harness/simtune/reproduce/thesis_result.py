"""The thesis's experiment as it stands in its folder: Tables III and IV, and progress curves."""

import json
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogFormatter, MaxNLocator

from simtune.reporting.drawing import BLUE, GREEN, GREY, RED, house_style, new_figure, to_chart
from simtune.reporting.page import Chart
from simtune.store.database import Database
from simtune.store.exports import replace_file

METHODS = ("common", "ga", "mies", "two-stage")
LABELS = dict(zip(METHODS, ("common", "GA", "MIES", "two-stage"), strict=True))
COLOURS = dict(zip(METHODS, (GREY, BLUE, GREEN, RED), strict=True))
PRINTED_METHODS = METHODS[:3]
# Lubben (2017), Tables III and IV. A cell is empty where our copy of the thesis is illegible.
PRINTED = Path(__file__).with_name("thesis_printed.csv")
PROBLEM = ["function", "dimension"]
PANELS_ACROSS = 4


@dataclass(frozen=True)
class ThesisResult:
    folder: Path
    rows: list[dict[str, Any]] = field(repr=False)  # one for each problem and method

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each method's winner on unseen instances, with the printed ERT and FCE beside it."""
        ours = pd.DataFrame(self.rows, columns=None if self.rows else [*PROBLEM, "method"])
        tables = pd.read_csv(PRINTED)
        printed = pd.concat(
            tables[PROBLEM].assign(
                method=method,
                printed_ert=tables[f"{method}_ert"],
                printed_fce=tables[f"{method}_fce"],
            )
            for method in PRINTED_METHODS
        )
        return ours.merge(printed, how="left", on=[*PROBLEM, "method"])

    def summary(self) -> str:
        if not self.rows:
            return f"No problem in {self.folder} is finished yet."
        lines = [
            "ERT in evaluations to reach 1e-8, or the FCE in brackets where no run did.",
            "Ours are on unseen instances; the printed ones are the scores that were selected by.",
            f"{'':7}{'ours':>11}{'':33} |{'printed':>11}",
            "  f dim" + _cells(LABELS.values()) + " |" + _cells(map(LABELS.get, PRINTED_METHODS)),
        ]
        for (function, dimension), problem in self.table.groupby(PROBLEM):
            ours = _cells(map(_score, problem.ert, problem.fce))
            printed = problem[problem.method.isin(PRINTED_METHODS)]
            theirs = _cells(map(_score, printed.printed_ert, printed.printed_fce))
            lines.append(f"{function:3}{dimension:4}{ours} |{theirs}")
        for method, rows in self.table[self.table.method != "ga"].groupby("method"):
            lines.append(
                f"{LABELS[str(method)]} beats the GA on {rows.beats_ga.sum()} of {len(rows)}; at "
                f"95% it is better on {(rows.verdict == 'better').sum()} and worse on "
                f"{(rows.verdict == 'worse').sum()}."
            )
        lines.append("The thesis's MIES beat the GA on 9 of 72, with ten times the evaluations.")
        lines.append(f"Results are in {self.folder}: see thesis.csv and figures/.")
        return "\n".join(lines)

    def charts(self) -> list[Chart]:
        """For each dimension, each function's best score so far against the generation."""
        charts = []
        for dimension, rows in self.table.groupby("dimension"):
            height = math.ceil(rows.function.nunique() / PANELS_ACROSS)
            figure = new_figure(0.8 + 1.6 * height)
            for place, (function, problem) in enumerate(rows.groupby("function"), start=1):
                axes = figure.add_subplot(height, PANELS_ACROSS, place)
                _draw(
                    axes, f"f{function}", dict(zip(problem.method, problem.progress, strict=True))
                )
            figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=4)
            figure.supxlabel(f"generation, in {dimension} dimensions", fontsize="medium")
            charts.append(to_chart(f"progress-{dimension}d", figure))
        return charts


def read_thesis(database: Database) -> ThesisResult:
    return ThesisResult(database.path.parent, database.get("problems") or [])


def export(result: ThesisResult) -> None:
    table = result.table.drop(columns="progress").assign(config=result.table.config.map(json.dumps))
    replace_file(result.folder / "thesis.csv", table.to_csv(index=False, lineterminator="\n"))
    (result.folder / "figures").mkdir(exist_ok=True)
    with house_style():
        for chart in result.charts():
            replace_file(result.folder / "figures" / f"{chart.name}.svg", chart.svg)


def _draw(axes: Axes, name: str, curves: dict[str, list[tuple[float, float]]]) -> None:
    """The ERT, or the FCE where no method has one."""
    has_ert = any(math.isfinite(curve[-1][0]) for curve in curves.values())
    generations = max(map(len, curves.values()))
    for method, curve in curves.items():
        scores = [ert if has_ert else fce for ert, fce in curve]
        scores += scores[-1:] * (generations - len(scores))  # the common variants need just one
        axes.plot(range(1, generations + 1), scores, color=COLOURS[method], label=LABELS[method])
    axes.set(title=f"{name}: {'ERT' if has_ert else 'FCE'}", yscale="log")
    axes.yaxis.set_major_formatter(LogFormatter())
    axes.yaxis.set_minor_formatter(LogFormatter())
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))


def _score(ert: float, fce: float) -> str:
    return "-" if math.isnan(ert) else f"{ert:.0f}" if math.isfinite(ert) else f"({fce:.3g})"


def _cells(texts: Iterable[object]) -> str:
    return "".join(f"{text:>11}" for text in texts)
