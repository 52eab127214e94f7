"""The results of points on fresh seeds, and how they compare with the baseline's there.

A point is compared with the baseline on the seeds where both succeeded, so that the noise which
they share cancels.
"""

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
    # For each seed on which no scenario failed: its simulations, one for each scenario.
    successes: dict[Seed, list[Simulation]]
    failures: list[Evaluation]  # one for each of the other seeds

    def mean(self, study: Study, seeds: Sequence[Seed]) -> Result:
        """Average the point's results over these seeds."""
        return combine(study, (each for seed in seeds for each in self.successes[seed]))

    def pooled_with(self, others: Sequence["Retest"]) -> "Retest":
        """Add the seeds of the same point, if it is among another stage's `others`."""
        for other in others:
            if other.point.parameters == self.point.parameters:
                successes = other.successes | self.successes
                return Retest(self.point, successes, other.failures + self.failures)
        return self


@dataclass(frozen=True)
class RetestGroup:
    """Points that were retested together: a selection, a confirmation or a noise check."""

    study: Study
    retests: list[Retest]  # in the order of asking
    baseline: Retest
    search_baseline: Evaluation  # on the search's seeds; used where no fresh seed is shared

    def shared_seeds(self, retest: Retest) -> list[Seed]:
        """List the seeds on which both the point and the baseline succeeded."""
        return [seed for seed in retest.successes if seed in self.baseline.successes]

    def by_seed(self, retest: Retest) -> list[tuple[Result, Result]]:
        """Pair the point's result on each seed with the baseline's."""
        study = self.study
        if seeds := self.shared_seeds(retest):
            return [
                (retest.mean(study, [seed]), self.baseline.mean(study, [seed])) for seed in seeds
            ]
        return [(retest.mean(study, [seed]), self.search_baseline) for seed in retest.successes]

    def means(self, retest: Retest) -> tuple[Result, Result]:
        """Average the point's results, and the baseline's on the same seeds."""
        if seeds := self.shared_seeds(retest):
            return retest.mean(self.study, seeds), self.baseline.mean(self.study, seeds)
        return retest.mean(self.study, list(retest.successes)), self.search_baseline

    def summary(self, retest: Retest) -> Evaluation:
        """Return the point's means as an evaluation, judged with no allowance for noise.

        If it failed on every seed, that is its first failure.
        """
        if not retest.successes:
            return replace(retest.failures[0], **vars(retest.point))
        own, baseline = self.means(retest)
        result = judged(self.study, own, baseline.outputs)
        result = replace(result, message=breaches(self.study, own.outputs, baseline.outputs))
        return Evaluation(**vars(retest.point), **vars(result))

    def gain(self, retest: Retest) -> Gain | None:
        """Measure how much better the point is than the baseline, or None if they share no seed.

        The interval is the jackknife's, since the worst of several scenarios is no plain mean. For
        a mean it equals the paired t-test's. It is widened to hold for all candidates at once.
        """
        seeds, failed = self.shared_seeds(retest), len(retest.failures)
        if not seeds:
            return None
        own, baseline = self.means(retest)
        gain = loss(self.study, baseline) - loss(self.study, own)
        if len(seeds) == 1:
            return Gain(gain, low=None, high=None, seeds=1, failed_seeds=failed)
        gains = self._leave_one_out(self.baseline, seeds) - self._leave_one_out(retest, seeds)
        # Scaled like this, they vary as much as the jackknife's pseudo-values do.
        interval = estimate((len(seeds) - 1) * gains, comparisons=len(self.retests))
        half_width = interval.high - interval.mean
        return Gain(gain, gain - half_width, gain + half_width, len(seeds), failed)

    def _leave_one_out(self, retest: Retest, seeds: Sequence[Seed]) -> np.ndarray:
        """Compute the loss as it would be without each of the seeds in turn."""
        by_seed = [retest.successes[seed] for seed in seeds]
        scenarios = [simulation.case.scenario for simulation in by_seed[0]]
        objectives = np.array(  # a row for each seed, and a column for each scenario
            [[each.result and each.result.objective for each in row] for row in by_seed]
        )
        means_of_the_rest = (objectives.sum(axis=0) - objectives) / (len(seeds) - 1)
        losses = []
        for means in means_of_the_rest.tolist():
            results = {
                scenario: Result("ok", mean, {}, "", 0.0, None)
                for scenario, mean in zip(scenarios, means, strict=True)
            }
            losses.append(loss(self.study, across_scenarios(self.study, results)))
        return np.array(losses)
