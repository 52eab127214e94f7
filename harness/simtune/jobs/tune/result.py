"""A tuning as it stands in its folder, and the files that are derived from it."""

import dataclasses
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simtune.core.wording import counted
from simtune.files.writing import csv_text, replace_file
from simtune.jobs.tune.tasks import settings_of
from simtune.store.entries import Entry
from simtune.store.store import Store
from simtune.store.tuning import TrialRecord
from simtune.study.study import Study
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.plan import Trial
from simtune_optimizer.tuning.ranking import Scores
from simtune_optimizer.tuning.verdicts import BudgetWinner

if TYPE_CHECKING:
    from pandas import DataFrame

Row = dict[str, Any]  # figures by column, and the settings that differ from the default as "config"

FRONT = Entry[list[Row]]("front", [])
TRIAL_COLUMNS = ("trial", "generation", "iterations", "runs")
SCORE_COLUMNS = ("iterations", "measure", "tuned", "default", "verdict")
SETTINGS = tuple(setting.name for setting in dataclasses.fields(CMAConfig))


@dataclass(frozen=True)
class TuneResult:
    """The trials of a tuning and, once it has finished, the best settings for each budget."""

    folder: Path
    study: Study = field(repr=False)  # with the defaults of `[tuning]` filled in
    front_rows: list[Row] = field(repr=False)  # none until the tuning has finished
    trial_rows: list[Row] = field(repr=False)

    @property
    def configs(self) -> dict[int, CMAConfig]:
        """The tuned configuration for each budget."""
        return {row["iterations"]: CMAConfig(**row["config"]) for row in self.front_rows}

    @cached_property
    def front(self) -> "DataFrame":
        """Each budget's winner on unseen instances, with 95% intervals, beside the default."""
        return _frame(self.front_columns, self.front_rows)

    @cached_property
    def trials(self) -> "DataFrame":
        """Every trial of the search. These scores flatter the winners; quote `front` instead."""
        return _frame([*TRIAL_COLUMNS, *self._measures], self.trial_rows)

    @property
    def front_columns(self) -> list[str]:
        """The columns of `front` that come before the settings."""
        figures = [
            f"{prefix}{measure}{suffix}"
            for measure in self._measures
            for prefix in ("", "default_")
            for suffix in ("", "_low", "_high")
        ]
        return ["iterations", *figures, "verdict", "dominated"]

    @property
    def reference(self) -> str:
        """The functions that were tuned on, such as "f17 + f21"."""
        return " + ".join(f"f{function}" for function in self.study.tuning.functions or ())

    @property
    def trial_count(self) -> int:
        return len({row["trial"] for row in self.trial_rows})

    def score_rows(self) -> list[tuple[str, ...]]:
        """Return the front as text, in the columns of `SCORE_COLUMNS`."""
        return [self._score_row(row) for row in self.front_rows]

    def summary(self) -> str:
        """Return the text that `simtune tune` prints at its end."""
        tuning = self.study.tuning
        if not self.front_rows:
            trials = counted(self.trial_count, "trial")
            return f"The tuning in {self.folder} has no front yet, after {trials}."
        table = [SCORE_COLUMNS, *self.score_rows()]
        lines = [
            f"Tuned on {self.reference} in {tuning.dimension} dimensions, for "
            f"{counted(self.study.pool.seats, 'seat')}. On {tuning.unseen_instances} unseen "
            "instances, with 95% intervals:",
            *("{:>10}  {:8} {:32} {:32} {}".format(*row) for row in table),
            f"Results are in {self.folder}: see front.csv, and presets/ for a study's `preset`.",
        ]
        return "\n".join(lines)

    def _score_row(self, row: Row) -> tuple[str, ...]:
        measure = "utility"
        if self.study.tuning.ranking == "ert":
            measure = "ert" if math.isfinite(min(row["ert"], row["default_ert"])) else "fce"
        tuned, default = (
            f"{row[name]:.4g} ({row[f'{name}_low']:.3g} to {row[f'{name}_high']:.3g})"
            for name in (measure, f"default_{measure}")
        )
        note = "; a smaller budget does as well" if row["dominated"] else ""
        return str(row["iterations"]), measure, tuned, default, row["verdict"] + note

    @property
    def _measures(self) -> tuple[str, ...]:
        return Scores._fields if self.study.tuning.ranking == "ert" else ("utility",)


def read_tuning(store: Store) -> TuneResult:
    """Read a tuning's result from its store."""
    trials = [vars(trial) for trial in store.tuning.trials()]
    front = store.get(FRONT)
    return TuneResult(store.folder, store.study(), front, trials)


def store_trials(store: Store, trials: Sequence[Trial]) -> None:
    """Add these trials to those in the store."""
    for trial in trials:
        record = TrialRecord(
            trial=trial.number,
            generation=trial.generation,
            iterations=trial.budget,
            runs=trial.runs,
            utility=trial.scores.utility,
            ert=trial.scores.ert,
            fce=trial.scores.fce,
            config=settings_of(trial.config),
        )
        store.tuning.add_trial(record)


def store_front(store: Store, winners: Sequence[BudgetWinner]) -> None:
    """Replace the stored front with these winners."""
    store.put(FRONT, [_front_row(winner) for winner in winners])


def _front_row(winner: BudgetWinner) -> Row:
    comparison = winner.against_default
    figures = {}
    for prefix, interval in (("", comparison.own), ("default_", comparison.rival)):
        for suffix, scores in (
            ("", interval.value),
            ("_low", interval.low),
            ("_high", interval.high),
        ):
            for measure, value in scores._asdict().items():
                figures[f"{prefix}{measure}{suffix}"] = value
    return {
        "iterations": winner.budget,
        **figures,
        "verdict": comparison.verdict,
        "dominated": winner.dominated,
        "config": settings_of(winner.config),
    }


def export(result: TuneResult) -> None:
    """Write a preset file for each budget, and front.csv."""
    tuning, columns = result.study.tuning, result.front_columns
    (result.folder / "presets").mkdir(exist_ok=True)
    for budget, config in result.configs.items():
        document = {
            "config": dataclasses.asdict(config),
            "tuned_for": {
                "dimension": tuning.dimension,
                "seats": result.study.pool.seats,
                "iterations": budget,
            },
            "tuned_on": {"functions": tuning.functions, "method": tuning.method},
        }
        file = result.folder / "presets" / f"{budget}.json"
        replace_file(file, json.dumps(document, indent=2) + "\n")
    table = csv_text([*columns, *SETTINGS], _cells(columns, result.front_rows))
    replace_file(result.folder / "front.csv", table)


def _cells(columns: Sequence[str], rows: Sequence[Row]) -> list[list[object]]:
    """Return each row's values in these columns, followed by all its settings."""
    defaults = vars(CMAConfig())
    cells = []
    for row in rows:
        figures = [row.get(column) for column in columns]
        settings = defaults | row["config"]
        cells.append([*figures, *settings.values()])
    return cells


def _frame(columns: Sequence[str], rows: Sequence[Row]) -> "DataFrame":
    from pandas import DataFrame

    return DataFrame(_cells(columns, rows), columns=[*columns, *SETTINGS])
