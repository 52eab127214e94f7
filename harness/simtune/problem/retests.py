"""A point that was simulated again on fresh seeds, and how it compares with the baseline there."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from simtune.core.records import Evaluation, Point, Result, Simulation
from simtune.problem.outcome import Gain
from simtune.problem.scoring import across_scenarios, breaches, combine, judged, loss
from simtune.study.study import Study
from simtune_optimizer.comparison import estimate

Seed = int | None


@dataclass(frozen=True)
class Retest:
    """What fresh seeds have shown of one point."""

    point: Point
    runs: dict[Seed, list[Simulation]]  # one for each scenario, on the seeds where none failed
    failures: list[Evaluation]  # one for each other seed

    def mean(self, study: Study, seeds: Sequence[Seed]) -> Result:
        return combine(study, (each for seed in seeds for each in self.runs[seed]))

    def joined(self, others: Sequence["Retest"]) -> "Retest":
        """Add what another stage has shown of the same point."""
        for other in others:
            if other.point.parameters == self.point.parameters:
                return Retest(self.point, other.runs | self.runs, other.failures + self.failures)
        return self


@dataclass(frozen=True)
class Stage:
    """Points that were simulated again together."""

    study: Study
    candidates: list[Retest]  # in the order of asking
    baseline: Retest
    searched_baseline: Evaluation  # stands in where the baseline has no result on fresh seeds

    def shared_seeds(self, retest: Retest) -> list[Seed]:
        return [seed for seed in retest.runs if seed in self.baseline.runs]

    def by_seed(self, retest: Retest) -> list[tuple[Result, Result]]:
        """Pair the point's result on each seed with the baseline's."""
        if seeds := self.shared_seeds(retest):
            return [
                (retest.mean(self.study, [seed]), self.baseline.mean(self.study, [seed]))
                for seed in seeds
            ]
        return [(retest.mean(self.study, [seed]), self.searched_baseline) for seed in retest.runs]

    def means(self, retest: Retest) -> tuple[Result, Result]:
        """Average the point's results, and the baseline's on the same seeds."""
        if seeds := self.shared_seeds(retest):
            return retest.mean(self.study, seeds), self.baseline.mean(self.study, seeds)
        return retest.mean(self.study, list(retest.runs)), self.searched_baseline

    def summary(self, retest: Retest) -> Evaluation:
        """Judge the point by its means, with no allowance for noise."""
        if not retest.runs:
            return replace(retest.failures[0], **vars(retest.point))
        own, usual = self.means(retest)
        result = judged(self.study, own, usual.outputs)
        result = replace(result, message=breaches(self.study, own.outputs, usual.outputs))
        return Evaluation(**vars(retest.point), **vars(result))

    def gain(self, retest: Retest) -> Gain | None:
        """Measure the lead over the baseline.

        The interval is the jackknife's, which for a mean is that of the paired t-test. It is
        widened so that it holds for all the stage's candidates at once.
        """
        seeds, failed = self.shared_seeds(retest), len(retest.failures)
        if not seeds:
            return None
        own, usual = self.means(retest)
        gain = loss(self.study, usual) - loss(self.study, own)
        if len(seeds) == 1:
            return Gain(gain, None, None, 1, failed)
        without = self._without_each(self.baseline, seeds) - self._without_each(retest, seeds)
        spread = estimate((len(seeds) - 1) * without, len(self.candidates))
        reach = spread.high - spread.mean
        return Gain(gain, gain - reach, gain + reach, len(seeds), failed)

    def _without_each(self, retest: Retest, seeds: Sequence[Seed]) -> np.ndarray:
        """Compute the loss as it would be without each of the seeds in turn."""
        runs = [retest.runs[seed] for seed in seeds]
        values = np.array([[each.result and each.result.objective for each in run] for run in runs])
        losses = []
        for means in (values.sum(axis=0) - values) / (len(seeds) - 1):
            results = {
                each.case.scenario: Result("ok", mean, {}, "", 0.0, None)
                for each, mean in zip(runs[0], means.tolist(), strict=True)
            }
            losses.append(loss(self.study, across_scenarios(self.study, results)))
        return np.array(losses)
