"""What a transfer study has found, finished or not."""

import contextlib
import dataclasses
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simtune.jobs.job import stored_study
from simtune.jobs.wording import counted, results_in, stand_in_warning
from simtune.problems.recommendation import Validation, recommend
from simtune.store.contents import evaluation_table
from simtune.store.database import Database
from simtune.store.evaluations import Evaluation, EvaluationLog
from simtune.store.searches import SearchState
from simtune.study.study import Study
from simtune.transfers.plan import Contender, run_number, stored_plan
from simtune_optimizer.comparison import Estimate, estimate

BEST_SAMPLE = "best_sample"  # its key in the store: the objective of the best Sobol' point
MATCHED = ("nearest", "chosen")


@dataclass(frozen=True)
class Outcome:
    """How one contender did. A gain is in the objective's units, and more is better."""

    contender: Contender
    final: Estimate  # of a run's best objective
    over_default: Estimate | None
    over_sphere: Estimate | None  # only for sets tuned on another function
    sobol_ratio: float | None  # its gain over the baseline, in gains of the best Sobol' point


@dataclass(frozen=True)
class TransferResult:
    folder: Path
    study: Study = field(repr=False)
    baseline: Evaluation | None = field(repr=False)
    best: Evaluation | None = field(repr=False)  # of all runs
    best_sample: float | None
    # Each run's best objective so far, from the baseline on: a row a repeat, NaN where unfinished.
    curves: dict[Contender, NDArray[np.float64]] = field(repr=False)

    @property
    def budgets(self) -> list[int]:
        return sorted({contender.iterations for contender in self.curves})

    @property
    def is_complete(self) -> bool:
        return bool(self.curves) and not any(np.isnan(runs).any() for runs in self.curves.values())

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """One for each contender, once every run has ended."""
        return list(map(self._outcome, self.curves)) if self.is_complete else []

    @property
    def comparison(self) -> pd.DataFrame:
        """The outcomes as a table, as in comparison.csv."""
        return pd.DataFrame(map(_row, self.outcomes))

    @cached_property
    def evaluations(self) -> pd.DataFrame:
        """Every simulation of the comparison, as the folder holds them now."""
        with contextlib.closing(Database(self.folder)) as database:
            header, rows = evaluation_table(self.study, EvaluationLog(database, run=None).all())
        return pd.DataFrame(rows, columns=header)

    def at(self, iterations: int) -> list[Outcome]:
        return [each for each in self.outcomes if each.contender.iterations == iterations]

    def verdict(self) -> str:
        """Whether tuning helped, in a sentence for each budget."""
        if not self.is_complete:
            return "The comparison has not finished, so there is no verdict yet."
        return " ".join(map(self._on_tuning, self.budgets))

    def verdict_on_matching(self) -> str:
        """Whether another function was a better reference than the sphere."""
        return " ".join(
            f"At {counted(each.contender.iterations, 'iteration')}, the set {each.contender.name} "
            f"against the one tuned on the sphere: {_judged(each.over_sphere)}."
            for each in self.outcomes
            if each.over_sphere
        )

    def sobol_ratio(self, objective: float) -> float | None:
        """A gain over the baseline, in gains of the best Sobol' point, if that gained anything."""
        if self.baseline is None or self.baseline.objective is None or self.best_sample is None:
            return None
        start, sign = self.baseline.objective, self.study.objective.sign
        gained = sign * (start - self.best_sample) > 0
        return (start - objective) / (start - self.best_sample) if gained else None

    def summary(self) -> str:
        where = results_in(self.folder, "report.html", "comparison.csv")
        warning = stand_in_warning(self.study.stand_in)
        return "\n".join(filter(None, [*self.findings(), warning, where]))

    def findings(self) -> list[str]:
        lines = [self.verdict(), self.verdict_on_matching()]
        for each in self.outcomes:
            against = (
                f"; against the default: {_judged(each.over_default)}" if each.over_default else ""
            )
            ratio = (
                "" if each.sobol_ratio is None else f", {each.sobol_ratio:.2f} x the Sobol' gain"
            )
            lines.append(
                f"  {each.contender.name}, {counted(each.contender.iterations, 'iteration')}: "
                f"{each.final.mean:.5g}{ratio}{against}"
            )
        return [line for line in lines if line]

    def _on_tuning(self, iterations: int) -> str:
        gains = {
            each.contender.name: each.over_default
            for each in self.at(iterations)
            if each.over_default and each.contender.origin != "preset"
        }
        name, gain = max(gains.items(), key=lambda entry: (entry[1].low > 0, entry[1].mean))
        start = f"At {counted(iterations, 'iteration')},"
        runs = f"{self.study.transfer.runs} runs each"
        if gain.verdict == "better":
            return f"{start} CMA-ES {name} beat the default by {with_interval(gain)}, in {runs}."
        if worse := " and ".join(name for name, gain in gains.items() if gain.verdict == "worse"):
            return f"{start} no tuned set beat the default in {runs}; CMA-ES {worse} did worse."
        return f"{start} tuning made no measurable difference in {runs}."

    def _outcome(self, contender: Contender) -> Outcome:
        sign, finals = self.study.objective.sign, self.curves[contender][:, -1]
        rivals = [each for each in self.curves if each.iterations == contender.iterations]

        def gain_over(origin: str, comparisons: int) -> Estimate:
            control = next(each for each in rivals if each.origin == origin)
            return estimate(sign * (self.curves[control][:, -1] - finals), comparisons)

        matched = sum(each.origin in MATCHED for each in rivals)
        return Outcome(
            contender,
            estimate(finals),
            gain_over("untuned", len(rivals) - 1) if contender.origin != "untuned" else None,
            gain_over("sphere", matched) if contender.origin in MATCHED else None,
            self.sobol_ratio(float(finals.mean())),
        )


def with_interval(value: Estimate, digits: int = 3) -> str:
    return f"{value.mean:.{digits}g} ({value.low:.{digits}g} to {value.high:.{digits}g})"


def _judged(gain: Estimate) -> str:
    return f"{gain.verdict}, gain {with_interval(gain)}, p = {gain.p_value:.2g}"


def _row(outcome: Outcome) -> dict[str, object]:
    contender, final = outcome.contender, outcome.final
    row: dict[str, object] = {
        "set": contender.name,
        "origin": contender.origin,
        "iterations": contender.iterations,
        "mean": final.mean,
        "low": final.low,
        "high": final.high,
        "sobol_ratio": outcome.sobol_ratio,
    }
    for name, gain in {
        "over_default": outcome.over_default,
        "over_sphere": outcome.over_sphere,
    }.items():
        if gain:
            row |= {f"{name}.{key}": value for key, value in dataclasses.asdict(gain).items()}
            row[f"{name}.verdict"] = gain.verdict
    return row


def read_transfer(database: Database) -> TransferResult:
    study, contenders = stored_study(database), stored_plan(database)
    evaluations = EvaluationLog(database, run=None)
    baseline, sign = evaluations.baseline(), study.objective.sign
    curves = {
        contender: np.array(
            [
                _curve(database, run_number(contenders, index, repeat), contender, baseline, sign)
                for repeat in range(study.transfer.runs)
            ]
        )
        for index, contender in enumerate(contenders)
        if baseline
    }
    best = recommend(database, study).best
    return TransferResult(
        database.path.parent, study, baseline, best, database.get(BEST_SAMPLE), curves
    )


def _curve(
    database: Database, run: int, contender: Contender, baseline: Evaluation, sign: float
) -> NDArray[np.float64]:
    """It ends at the run's recommendation: with a validation, at its value on fresh seeds."""
    least = np.full(contender.iterations + 1, np.inf)
    for iteration, value in database.execute(
        "SELECT iteration, min(objective * ?) FROM points CROSS JOIN results ON point = id "
        "WHERE points.run IN (0, ?) AND violation = 0 GROUP BY iteration",
        [sign, run],
    ):
        least[iteration] = value
    curve = sign * np.minimum.accumulate(least)
    state = SearchState.load(database, run)
    if state.ending is None:
        curve[state.iterations_done + 1 :] = np.nan
    elif validation := Validation.load(database, run):
        curve[state.validation_last :] = (validation.best or baseline).objective
    return curve
