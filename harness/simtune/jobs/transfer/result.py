"""What a transfer study has found, finished or not."""

import dataclasses
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from simtune.core.records import Evaluation
from simtune.core.wording import counted, results_in, stand_in_warning
from simtune.jobs.transfer.plan import PLAN, ComparedSet, run_number
from simtune.search.exports import evaluation_table
from simtune.search.recommendation import recommend
from simtune.store.entries import (
    SEARCH,
    VALIDATION,
    Entry,
)
from simtune.store.store import Store, read_store
from simtune.study.study import Study
from simtune_optimizer.comparison import Estimate, estimate

BEST_SAMPLE = Entry[float | None]("best_sample", None)  # the objective of the best Sobol' point
MATCHED = ("nearest", "chosen")


@dataclass(frozen=True)
class Outcome:
    """How one compared did. A gain is in the objective's units, and more is better."""

    compared: ComparedSet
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
    curves: dict[ComparedSet, NDArray[np.float64]] = field(repr=False)

    @property
    def budgets(self) -> list[int]:
        return sorted({compared.iterations for compared in self.curves})

    @property
    def is_complete(self) -> bool:
        return bool(self.curves) and not any(np.isnan(runs).any() for runs in self.curves.values())

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """One for each compared, once every run has ended."""
        return list(map(self._outcome, self.curves)) if self.is_complete else []

    @property
    def comparison(self) -> pd.DataFrame:
        """The outcomes as a table, as in comparison.csv."""
        return pd.DataFrame(map(_row, self.outcomes))

    @cached_property
    def evaluations(self) -> pd.DataFrame:
        """Every simulation of the comparison, as the folder holds them now."""
        with read_store(self.folder) as store:
            header, rows = evaluation_table(self.study, store.evaluations(run=None).all())
        return pd.DataFrame(rows, columns=header)

    def at(self, iterations: int) -> list[Outcome]:
        return [each for each in self.outcomes if each.compared.iterations == iterations]

    def verdict(self) -> str:
        """Whether tuning helped, in a sentence for each budget."""
        if not self.is_complete:
            return "The comparison has not finished, so there is no verdict yet."
        return " ".join(map(self._on_tuning, self.budgets))

    def verdict_on_matching(self) -> str:
        """Whether another function was a better reference than the sphere."""
        return " ".join(
            f"At {counted(each.compared.iterations, 'iteration')}, the set {each.compared.name} "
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
                f"  {each.compared.name}, {counted(each.compared.iterations, 'iteration')}: "
                f"{each.final.mean:.5g}{ratio}{against}"
            )
        return [line for line in lines if line]

    def _on_tuning(self, iterations: int) -> str:
        gains = {
            each.compared.name: each.over_default
            for each in self.at(iterations)
            if each.over_default and each.compared.origin != "preset"
        }
        name, gain = max(gains.items(), key=lambda entry: (entry[1].low > 0, entry[1].mean))
        start = f"At {counted(iterations, 'iteration')},"
        runs = f"{self.study.transfer.runs} runs each"
        if gain.verdict == "better":
            return f"{start} CMA-ES {name} beat the default by {with_interval(gain)}, in {runs}."
        if worse := " and ".join(name for name, gain in gains.items() if gain.verdict == "worse"):
            return f"{start} no tuned set beat the default in {runs}; CMA-ES {worse} did worse."
        return f"{start} tuning made no measurable difference in {runs}."

    def _outcome(self, compared: ComparedSet) -> Outcome:
        sign, finals = self.study.objective.sign, self.curves[compared][:, -1]
        rivals = [each for each in self.curves if each.iterations == compared.iterations]

        def gain_over(origin: str, comparisons: int) -> Estimate:
            control = next(each for each in rivals if each.origin == origin)
            return estimate(sign * (self.curves[control][:, -1] - finals), comparisons)

        matched = sum(each.origin in MATCHED for each in rivals)
        return Outcome(
            compared,
            estimate(finals),
            gain_over("untuned", len(rivals) - 1) if compared.origin != "untuned" else None,
            gain_over("sphere", matched) if compared.origin in MATCHED else None,
            self.sobol_ratio(float(finals.mean())),
        )


def with_interval(value: Estimate, digits: int = 3) -> str:
    return f"{value.mean:.{digits}g} ({value.low:.{digits}g} to {value.high:.{digits}g})"


def _judged(gain: Estimate) -> str:
    return f"{gain.verdict}, gain {with_interval(gain)}, p = {gain.p_value:.2g}"


def _row(outcome: Outcome) -> dict[str, object]:
    compared, final = outcome.compared, outcome.final
    row: dict[str, object] = {
        "set": compared.name,
        "origin": compared.origin,
        "iterations": compared.iterations,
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


def read_transfer(store: Store) -> TransferResult:
    study, compared_sets = store.study(), store.get(PLAN)
    evaluations = store.evaluations(run=None)
    baseline, sign = evaluations.baseline(), study.objective.sign
    curves = {
        compared: np.array(
            [
                _curve(store, run_number(compared_sets, index, repeat), compared, baseline, sign)
                for repeat in range(study.transfer.runs)
            ]
        )
        for index, compared in enumerate(compared_sets)
        if baseline
    }
    best = recommend(store, study).best
    return TransferResult(store.folder, study, baseline, best, store.get(BEST_SAMPLE), curves)


def _curve(
    store: Store, run: int, compared: ComparedSet, baseline: Evaluation, sign: float
) -> NDArray[np.float64]:
    """It ends at the run's recommendation: with a validation, at its value on fresh seeds."""
    least = np.full(compared.iterations + 1, np.inf)
    for iteration, value in store.evaluations(run).best_by_iteration(sign).items():
        least[iteration] = value
    curve = sign * np.minimum.accumulate(least)
    state = store.get(SEARCH.of_run(run))
    if state.ending is None:
        curve[state.iterations_done + 1 :] = np.nan
    elif validation := store.get(VALIDATION.of_run(run)):
        curve[state.validation_last :] = (validation.best or baseline).objective
    return curve
