"""The end of a run on a model whose results are partly luck.

Whatever wins a comparison looks better in it than it is. So one set of fresh seeds selects among
the finalists, and another confirms the winner against the baseline and measures its gain.
"""

import itertools
import math
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from simtune.problems.finalists import finalists
from simtune.problems.recommendation import Gain, Validation
from simtune.problems.reserve import Selection, excesses, with_reserve
from simtune.problems.scoring import across_scenarios, breaches, combine, judged, loss
from simtune.store.evaluations import Evaluation, EvaluationLog, Point, Result
from simtune.store.simulations import Simulation, SimulationLog
from simtune.study.scenarios import FIRST_FRESH_SEED, Order
from simtune.study.study import Study
from simtune_optimizer.comparison import estimate

FRESH_SEEDS = range(FIRST_FRESH_SEED, 2**31)
FEWEST_SEEDS = 2  # for each point of the selection
FEWEST_SEEDS_WITH_RESERVE = 4

Values = dict[str, float]
Span = tuple[int, int]  # the first and the last iteration


@dataclass(frozen=True)
class _Entrant:
    """What fresh seeds have shown of one point."""

    point: Point
    runs: dict[int | None, list[Simulation]]  # by seed, where every scenario had a result
    failures: list[Evaluation]


class Validator:
    """Holds no state: each step reads what the one before has left in the store."""

    def __init__(self, study: Study, evaluations: EvaluationLog, draw: str, span: Span) -> None:
        """`draw` fixes the fresh seeds."""
        self.study, self.evaluations, self.draw, self.span = study, evaluations, draw, span
        first, last = span
        middle = (first + last + 1) // 2
        self.selecting, self.confirming = (first, middle - 1), (middle, last)
        baseline = evaluations.baseline()
        assert baseline is not None
        self.searched_baseline = baseline

    def selection(self, mean: Values) -> list[Order]:
        """The finalists, the mean and the baseline; nothing if no point challenges the baseline."""
        study, evaluations = self.study, self.evaluations
        earlier = Validation.load(evaluations.database, evaluations.run or 0)
        winner = earlier.best if earlier else None
        ranked = finalists(study, evaluations, self.searched_baseline, winner)
        points = [each.parameters for each in ranked]
        if (known := evaluations.find(mean)) is None or evaluations.get(known).feasible:
            points.insert(1, mean)
        places = min(study.validation.finalists + 1, self._room(self.selecting) // FEWEST_SEEDS - 1)
        return self._orders(points, places, self.selecting)

    def confirmation(self) -> list[Order]:
        """The winner and the baseline; under constraints also a reserve."""
        *ranked, baseline = self._ranking()
        chosen = ranked[:1]
        has_room = self._room(self.confirming) >= 3 * FEWEST_SEEDS_WITH_RESERVE
        if self.study.output_constraints and has_room and baseline.status == "ok":
            seeds = self._room(self.selecting) // (len(ranked) + 1)
            selection = Selection(ranked, baseline, seeds, self._scatter())
            searched = [each for each in self.evaluations if each.role == "search"]
            chosen = with_reserve(self.study, selection, searched, self.searched_baseline)
        return self._orders([each.parameters for each in chosen], len(chosen), self.confirming)

    def conclusion(self) -> Validation:
        *challengers, baseline = self._entrants(self.confirming)
        confirmed = [self._confirmed(each, baseline) for each in challengers]
        place = next((place for place, each in enumerate(confirmed) if each.feasible), 0)
        seeds = _shared_seeds(challengers[place], baseline)
        paired = replace(baseline, runs={seed: baseline.runs[seed] for seed in seeds})
        return Validation(
            self._ranking(),
            confirmed[place],
            self._confirmed(paired if seeds else baseline, baseline),
            self._gain(challengers[place], baseline, comparisons=len(challengers)),
            rejected=confirmed[:place],
        )

    def _scatter(self) -> np.ndarray:
        """How far each limited output's excess varies from seed to seed, over the finalists."""
        *challengers, baseline = self._entrants(self.selecting)
        variances = []
        for entrant in challengers:
            seen = [
                excesses(self.study, self._mean(entrant, [seed]), self._mean(baseline, [seed]))
                for seed in _shared_seeds(entrant, baseline)
            ]
            if len(seen) > 1:
                variances.append(np.var(seen, axis=0, ddof=1))
        return np.asarray(np.sqrt(np.mean(variances or [0.0], axis=0)))

    def _room(self, span: Span) -> int:
        """How many times a point can be simulated in every scenario."""
        return (span[1] + 1 - span[0]) * self.study.pool.seats // (len(self.study.scenarios) or 1)

    def _orders(self, wishes: Iterable[Values], places: int, span: Span) -> list[Order]:
        """All points meet the same seeds. A seed follows from its place in the run, so is new."""
        baseline = self.study.baseline
        distinct = {tuple(point.values()): point for point in wishes if point != baseline}
        if not distinct:
            return []
        points = [*itertools.islice(distinct.values(), places), baseline]
        start = random.Random(self.draw).randrange(len(FRESH_SEEDS))
        start += span[0] * self.study.pool.seats
        return [
            (point, self.study.cases(FRESH_SEEDS[(start + number) % len(FRESH_SEEDS)]))
            for number in range(self._room(span) // len(points))
            for point in points
        ]

    def _entrants(self, span: Span) -> list[_Entrant]:
        """In the order of asking, and so with the baseline last."""
        by_point = defaultdict(list)
        for each in self.evaluations.between(*span):
            by_point[tuple(each.parameters.values())].append(each)
        simulations, entrants = SimulationLog(self.evaluations.database), []
        for own in by_point.values():
            known = self.evaluations.find(own[0].parameters)
            point = self.evaluations.point(own[0].id if known is None else known)
            runs = [simulations.of(each.id) for each in own if each.status == "ok"]
            failures = [each for each in own if each.status != "ok"]
            entrants.append(_Entrant(point, {run[0].case.seed: run for run in runs}, failures))
        return entrants

    def _ranking(self) -> list[Evaluation]:
        """The selection's outcome: by violation, failures and objective, with the baseline last."""
        *challengers, baseline = self._entrants(self.selecting)

        def merit(entrant: _Entrant) -> tuple[float, int, float]:
            summary = self._summary(entrant, baseline)
            if summary.violation is None:
                return np.inf, 0, 0.0
            return summary.violation, len(entrant.failures), loss(self.study, summary)

        return [
            self._summary(each, baseline) for each in [*sorted(challengers, key=merit), baseline]
        ]

    def _summary(self, entrant: _Entrant, baseline: _Entrant) -> Evaluation:
        """The means over the seeds, judged beside the baseline on the same ones."""
        if not entrant.runs:
            return replace(entrant.failures[0], **vars(entrant.point))
        seeds = _shared_seeds(entrant, baseline)
        usual = self._mean(baseline, seeds) if seeds else self.searched_baseline
        result = judged(self.study, self._mean(entrant, seeds or [*entrant.runs]), usual.outputs)
        result = replace(result, message=breaches(self.study, result.outputs, usual.outputs))
        return Evaluation(**vars(entrant.point), **vars(result))

    def _confirmed(self, entrant: _Entrant, baseline: _Entrant) -> Evaluation:
        """Its figures are the confirmation's. To be feasible it must be so on all the evidence."""
        pooled = self._entrants(self.span)
        own, usual = (
            next(each for each in pooled if each.point.parameters == one.point.parameters)
            for one in (entrant, baseline)
        )
        summary = self._summary(entrant, baseline)
        failed, usually = len(own.failures), len(usual.failures)
        if entrant.runs and failed and failed - usually >= 2 * math.sqrt(failed + usually):
            seeds = failed + len(own.runs)  # two standard errors more often than the baseline
            message = f"it failed on {failed} of {seeds} seeds, and the baseline on {usually}"
            return replace(summary, violation=failed / seeds, message=message)
        evidence = [summary, self._summary(own, usual)]
        if summary.parameters == self.study.baseline:
            evidence.append(self.searched_baseline)
        against = next((each for each in evidence if not each.feasible), summary)
        return replace(summary, violation=against.violation, message=against.message)

    def _mean(self, entrant: _Entrant, seeds: Sequence[int | None]) -> Result:
        return combine(self.study, (each for seed in seeds for each in entrant.runs[seed]))

    def _gain(self, challenger: _Entrant, baseline: _Entrant, comparisons: int) -> Gain | None:
        """The interval is the jackknife's, which for a mean is that of the paired t-test."""
        seeds, failed = _shared_seeds(challenger, baseline), len(challenger.failures)
        if not seeds:
            return None
        before, after = (loss(self.study, self._mean(e, seeds)) for e in (baseline, challenger))
        if len(seeds) == 1:
            return Gain(before - after, None, None, 1, failed)
        without = self._without_each(baseline, seeds) - self._without_each(challenger, seeds)
        spread = estimate((len(seeds) - 1) * without, comparisons)
        gain, reach = before - after, spread.high - spread.mean
        return Gain(gain, gain - reach, gain + reach, len(seeds), failed)

    def _without_each(self, entrant: _Entrant, seeds: Sequence[int | None]) -> np.ndarray:
        """The loss as it would be without each of the seeds in turn."""
        runs = [entrant.runs[seed] for seed in seeds]
        values = np.array([[each.result and each.result.objective for each in run] for run in runs])
        losses = []
        for means in (values.sum(axis=0) - values) / (len(seeds) - 1):
            results = {
                each.case.scenario: Result("ok", mean, {}, "", 0.0, None)
                for each, mean in zip(runs[0], means.tolist(), strict=True)
            }
            losses.append(loss(self.study, across_scenarios(self.study, results)))
        return np.array(losses)


def _shared_seeds(one: _Entrant, other: _Entrant) -> list[int | None]:
    return [seed for seed in one.runs if seed in other.runs]
