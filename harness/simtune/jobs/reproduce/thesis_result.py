"""The thesis's experiment as it stands in its folder, beside its Tables III and IV."""

import json
import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from simtune.core.wording import results_in
from simtune.files.writing import replace_file
from simtune.store.entries import Entry
from simtune.store.store import Store

METHODS = ("common", "ga", "mies", "two-stage")
LABELS = {"common": "common", "ga": "GA", "mies": "MIES", "two-stage": "two-stage"}
PRINTED_METHODS = METHODS[:3]
# Lubben (2017), Tables III and IV. A cell is empty where our copy of the thesis is illegible.
PRINTED = Path(__file__).with_name("thesis_printed.csv")
PRINTED_TALLY = "The thesis's MIES beat the GA on 9 of 72, with ten times the evaluations."
PROBLEM_COLUMNS = ["function", "dimension"]
PROBLEMS = Entry[list[dict[str, Any]]]("problems", [])  # a row for each problem and method
LEGEND = (
    "ERT in evaluations to reach 1e-8, or the FCE in brackets where no run did.",
    "Ours are on unseen instances; the printed ones are the scores that picked their winners.",
)


class Tally(NamedTuple):
    """One method against the GA."""

    label: str
    problems: int
    wins: int
    better: int  # measurably, at 95%
    worse: int


@dataclass(frozen=True)
class ThesisResult:
    """Each tuning method's score on each finished problem."""

    folder: Path
    rows: list[dict[str, Any]] = field(repr=False)  # one for each problem and method

    @cached_property
    def table(self) -> pd.DataFrame:
        """Each method's winner on unseen instances, with the printed ERT and FCE beside it."""
        ours = pd.DataFrame(self.rows, columns=None if self.rows else [*PROBLEM_COLUMNS, "method"])
        tables = pd.read_csv(PRINTED)
        printed = pd.concat(
            tables[PROBLEM_COLUMNS].assign(
                method=method,
                printed_ert=tables[f"{method}_ert"],
                printed_fce=tables[f"{method}_fce"],
            )
            for method in PRINTED_METHODS
        )
        return ours.merge(printed, how="left", on=[*PROBLEM_COLUMNS, "method"])

    def score_rows(self) -> list[list[str]]:
        """Return a row for each problem: function, dimension, our scores and the printed ones."""
        rows = []
        for (function, dimension), problem in self.table.groupby(PROBLEM_COLUMNS):
            printed = problem[problem.method.isin(PRINTED_METHODS)]
            ours = map(_format_score, problem.ert, problem.fce)
            theirs = map(_format_score, printed.printed_ert, printed.printed_fce)
            rows.append([str(function), str(dimension), *ours, *theirs])
        return rows

    def tallies(self) -> list[Tally]:
        """Count how often each other method beats the GA."""
        return [
            Tally(
                LABELS[str(method)],
                len(rows),
                int(rows.beats_ga.sum()),
                int((rows.verdict == "better").sum()),
                int((rows.verdict == "worse").sum()),
            )
            for method, rows in self.table[self.table.method != "ga"].groupby("method")
        ]

    def summary(self) -> str:
        """Return the text that `simtune reproduce thesis` prints at its end."""
        if not self.rows:
            return f"No problem in {self.folder} is finished yet."
        header = ["f", "dim"] + [LABELS[method] for method in METHODS + PRINTED_METHODS]
        lines = [
            *LEGEND,
            f"{'':7}{'ours':>11}{'':33} |{'printed':>11}",
            *map(_format_line, [header, *self.score_rows()]),
            *(
                f"{tally.label} beats the GA on {tally.wins} of {tally.problems}; "
                f"at 95% it is better on {tally.better} and worse on {tally.worse}."
                for tally in self.tallies()
            ),
            PRINTED_TALLY,
            results_in(self.folder, "thesis.csv", "report.html"),
        ]
        return "\n".join(lines)


def read_thesis(store: Store) -> ThesisResult:
    """Read the result of the thesis's experiment from its store."""
    return ThesisResult(store.folder, store.get(PROBLEMS))


def export(result: ThesisResult) -> None:
    """Write thesis.csv."""
    table = result.table.drop(columns="progress").assign(config=result.table.config.map(json.dumps))
    replace_file(result.folder / "thesis.csv", table.to_csv(index=False, lineterminator="\n"))


def _format_score(ert: float, fce: float) -> str:
    """Format the ERT, or the FCE in brackets if no run reached the target, or a dash if unknown."""
    if math.isnan(ert):
        return "-"
    if math.isfinite(ert):
        return f"{ert:.0f}"
    return f"({fce:.3g})"


def _format_line(row: list[str]) -> str:
    function, dimension, *scores = row
    cells = [f"{score:>11}" for score in scores]
    cells.insert(len(METHODS), " |")
    return f"{function:>3}{dimension:>4}{''.join(cells)}"
