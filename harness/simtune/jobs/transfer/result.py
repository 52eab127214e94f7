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
from simtune.store.entries import SEARCH, VALIDATION, Entry
from simtune.store.store import Store, read_store
from simtune.study.study import Study
from simtune_optimizer.comparison import Estimate, estimate

BEST_SAMPLE = Entry[float | None]("best_sample", None)  # the objective of the best Sobol' point
MATCHED_ORIGINS = ("nearest", "chosen")  # of the sets tuned on a function other than the sphere


@dataclass(frozen=True)
class Outcome:
    """How one compared set did. A gain is in the objective's units, and more is better."""

    compared_set: ComparedSet
    final: Estimate  # of a run's best objective
    over_default: Estimate | None
    over_sphere: Estimate | None  # only for sets tuned on another function
    sobol_ratio: float | None  # its gain over the baseline, in gains of the best Sobol' point


@dataclass(frozen=True)
class TransferResult:
    """How each set of CMA-ES settings has done on the simulator so far."""

    folder: Path
    study: Study = field(repr=False)
    baseline: Evaluation | None = field(repr=False)
    best: Evaluation | None = field(repr=False)  # of all runs
    best_sample: float | None
    # Each run's best objective so far, from the baseline on: a row a repeat, NaN where unfinished.
    curves: dict[ComparedSet, NDArray[np.float64]] = field(repr=False)

    @property
    def budgets(self) -> list[int]:
        """The numbers of iterations at which the sets are compared, in ascending order."""
        return sorted({compared_set.iterations for compared_set in self.curves})

    @property
    def is_complete(self) -> bool:
        """Whether every run of the comparison has ended."""
        return bool(self.curves) and not any(np.isnan(runs).any() for runs in self.curves.values())

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """The outcome of each compared set; empty until every run has ended."""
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
        """Return the outcomes at one budget."""
        return [each for each in self.outcomes if each.compared_set.iterations == iterations]

    def verdict(self) -> str:
        """Say whether tuning helped, in a sentence for each budget."""
        if not self.is_complete:
            return "The comparison has not finished, so there is no verdict yet."
        return " ".join(map(self._verdict_at, self.budgets))

    def verdict_on_matching(self) -> str:
        """Say whether another function was a better reference than the sphere."""
        sentences = []
        for outcome in self.outcomes:
            if outcome.over_sphere:
                budget = counted(outcome.compared_set.iterations, "iteration")
                sentences.append(
                    f"At {budget}, the set {outcome.compared_set.name} "
                    f"against the one tuned on the sphere: {_judged(outcome.over_sphere)}."
                )
        return " ".join(sentences)

    def sobol_ratio(self, objective: float) -> float | None:
        """Return the gain over the baseline as a multiple of the best Sobol' point's gain.

        Return None if that point gained nothing.
        """
        if self.baseline is None or self.baseline.objective is None or self.best_sample is None:
            return None
        start, sign = self.baseline.objective, self.study.objective.sign
        gained = sign * (start - self.best_sample) > 0
        return (start - objective) / (start - self.best_sample) if gained else None

    def summary(self) -> str:
        """Return the text that `simtune transfer` prints at its end."""
        where = results_in(self.folder, "report.html", "comparison.csv")
        warning = stand_in_warning(self.study.stand_in)
        return "\n".join(filter(None, [*self.findings(), warning, where]))

    def findings(self) -> list[str]:
        """Return the verdicts, and then a line for each outcome."""
        lines = [self.verdict(), self.verdict_on_matching()]
        for outcome in self.outcomes:
            budget = counted(outcome.compared_set.iterations, "iteration")
            line = f"  {outcome.compared_set.name}, {budget}: {outcome.final.mean:.5g}"
            if outcome.sobol_ratio is not None:
                line += f", {outcome.sobol_ratio:.2f} x the Sobol' gain"
            if outcome.over_default:
                line += f"; against the default: {_judged(outcome.over_default)}"
            lines.append(line)
        return [line for line in lines if line]

    def _verdict_at(self, iterations: int) -> str:
        gains = {
            each.compared_set.name: each.over_default
            for each in self.at(iterations)
            if each.over_default and each.compared_set.origin != "preset"
        }
        name, gain = max(gains.items(), key=lambda entry: (entry[1].low > 0, entry[1].mean))
        start = f"At {counted(iterations, 'iteration')},"
        runs = f"{self.study.transfer.runs} runs each"
        if gain.verdict == "better":
            return f"{start} CMA-ES {name} beat the default by {with_interval(gain)}, in {runs}."
        if worse := " and ".join(name for name, gain in gains.items() if gain.verdict == "worse"):
            return f"{start} no tuned set beat the default in {runs}; CMA-ES {worse} did worse."
        return f"{start} tuning made no measurable difference in {runs}."

    def _outcome(self, compared_set: ComparedSet) -> Outcome:
        sign = self.study.objective.sign
        finals = self.curves[compared_set][:, -1]
        same_budget = [each for each in self.curves if each.iterations == compared_set.iterations]

        def gain_over(origin: str, comparisons: int) -> Estimate:
            control = next(each for each in same_budget if each.origin == origin)
            return estimate(sign * (self.curves[control][:, -1] - finals), comparisons)

        over_default = over_sphere = None
        if compared_set.origin != "untuned":
            over_default = gain_over("untuned", len(same_budget) - 1)
        if compared_set.origin in MATCHED_ORIGINS:
            matched = sum(each.origin in MATCHED_ORIGINS for each in same_budget)
            over_sphere = gain_over("sphere", matched)
        ratio = self.sobol_ratio(float(finals.mean()))
        return Outcome(compared_set, estimate(finals), over_default, over_sphere, ratio)


def with_interval(value: Estimate, digits: int = 3) -> str:
    """Format an estimate as "mean (low to high)"."""
    return f"{value.mean:.{digits}g} ({value.low:.{digits}g} to {value.high:.{digits}g})"


def _judged(gain: Estimate) -> str:
    return f"{gain.verdict}, gain {with_interval(gain)}, p = {gain.p_value:.2g}"


def _row(outcome: Outcome) -> dict[str, object]:
    compared_set, final = outcome.compared_set, outcome.final
    row: dict[str, object] = {
        "set": compared_set.name,
        "origin": compared_set.origin,
        "iterations": compared_set.iterations,
        "mean": final.mean,
        "low": final.low,
        "high": final.high,
        "sobol_ratio": outcome.sobol_ratio,
    }
    gains = {"over_default": outcome.over_default, "over_sphere": outcome.over_sphere}
    for name, gain in gains.items():
        if gain:
            row |= {f"{name}.{key}": value for key, value in dataclasses.asdict(gain).items()}
            row[f"{name}.verdict"] = gain.verdict
    return row


def read_transfer(store: Store) -> TransferResult:
    """Read a transfer study's result from its store."""
    study = store.study()
    compared_sets = store.get(PLAN)
    baseline = store.evaluations(run=None).baseline()
    sign = study.objective.sign
    curves = {}
    if baseline:
        repeats = range(study.transfer.runs)
        for index, compared_set in enumerate(compared_sets):
            runs = [run_number(compared_sets, index, repeat) for repeat in repeats]
            rows = [_curve(store, run, compared_set, baseline, sign) for run in runs]
            curves[compared_set] = np.array(rows)
    best = recommend(store, study).best
    return TransferResult(store.folder, study, baseline, best, store.get(BEST_SAMPLE), curves)


def _curve(
    store: Store, run: int, compared_set: ComparedSet, baseline: Evaluation, sign: float
) -> NDArray[np.float64]:
    """Return a run's best objective after each iteration, with NaN for those still to come.

    The curve ends at the run's recommendation: with a validation, at its value on fresh seeds.
    """
    least = np.full(compared_set.iterations + 1, np.inf)
    for iteration, value in store.evaluations(run).best_by_iteration(sign).items():
        least[iteration] = value
    curve = sign * np.minimum.accumulate(least)
    state = store.get(SEARCH.of_run(run))
    if state.ending is None:
        curve[state.iterations_done + 1 :] = np.nan
    elif validation := store.get(VALIDATION.of_run(run)):
        curve[state.validation_last :] = (validation.best or baseline).objective
    return curve
