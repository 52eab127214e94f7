"""Orders a search's simulations on fresh seeds, and reads them back for the rules to judge."""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

from simtune.core.records import Order
from simtune.problem.finalists import Searched, finalists
from simtune.problem.margins import Margins, measure_margins
from simtune.problem.outcome import Validation
from simtune.problem.retests import Retest, Stage
from simtune.problem.search_state import Margin, Span
from simtune.problem.validation import conclude, plan_confirmation, shortlist
from simtune.store.entries import (
    VALIDATION,
)
from simtune.store.store import Store
from simtune.study.scenarios import FIRST_FRESH_SEED
from simtune.study.study import Study

FRESH_SEEDS = range(FIRST_FRESH_SEED, 2**31)
FEWEST_SEEDS = 2  # for each point of the selection
SEEDS_FOR_NOISE = 4  # for each point whose noise is to be measured, where there is room
MOST_MEASURED_POINTS = 5

Values = dict[str, float]


def halves(validation: Span) -> tuple[Span, Span]:
    """Split a validation's iterations into the selection's and the confirmation's."""
    first, last = validation
    middle = (first + last + 1) // 2
    return (first, middle - 1), (middle, last)


class Retester:
    """Holds no state: each step reads what the one before has left in the store."""

    def __init__(self, study: Study, store: Store, run: int, draw: str) -> None:
        """`draw` fixes the fresh seeds."""
        self.study, self.store, self.run, self.draw = study, store, run, draw
        self.evaluations = store.evaluations(run)

    def searched(self, margins: Margins) -> Searched:
        baseline = self.evaluations.baseline()
        assert baseline is not None
        candidates = [each for each in self.evaluations if each.role == "search"]
        return Searched(self.study, candidates, baseline, margins)

    def order_measurement(self, span: Span, margins: Margins) -> list[Order]:
        """Order the search's leading points, each on seeds of its own, to see as many as can be.

        The baseline goes along only if a limit depends on it.
        """
        is_relative = any(each.is_relative for each in self.study.constraints.values())
        companions = [self.study.baseline] if is_relative else []
        seeds = self._seeds(span, self._room(span) // (1 + len(companions)))
        places = min(MOST_MEASURED_POINTS, max(len(seeds) // SEEDS_FOR_NOISE, 1))
        points = self._distinct((e.parameters for e in self.searched(margins).ranking()), places)
        return [
            (each, self.study.cases(seed))
            for point, seed in zip(itertools.cycle(points), seeds)
            for each in [point, *companions]
        ]

    def margins_from(self, spans: Sequence[Span], validation: int) -> dict[str, Margin]:
        """Measure the margins in these spans, for a validation of so many iterations."""
        stages = [self._stage(span) for span in spans]
        plan = plan_confirmation(self.study, self._room(halves((1, validation))[1]))
        return measure_margins(stages, self.searched({}).candidates, plan.seeds, plan.points)

    def order_selection(self, span: Span, margins: Margins, centre: Values | None) -> list[Order]:
        """Order the finalists and the optimiser's centre. Empty if all of them are the baseline."""
        points = [each.parameters for each in finalists(self.searched(margins))]
        earlier = self.store.get(VALIDATION.of_run(self.run))
        if earlier and earlier.best:
            points.insert(1, earlier.best.parameters)
        if centre and not self._is_known_to_fail(centre):
            # Under limits, a safe finalist matters more where there are only two places.
            points.insert(2 if self.study.output_constraints else 1, centre)
        places = min(self.study.validation.finalists + 1, self._room(span) // FEWEST_SEEDS - 1)
        return self._beside_baseline(self._distinct(points, places), span)

    def order_confirmation(self, validation: Span) -> list[Order]:
        selecting, confirming = halves(validation)
        plan = plan_confirmation(self.study, self._room(confirming))
        chosen = shortlist(self._stage(selecting), plan)
        return self._beside_baseline([each.parameters for each in chosen], confirming)

    def conclusion(self, validation: Span) -> Validation:
        selecting, confirming = halves(validation)
        return conclude(self._stage(selecting), self._stage(confirming))

    def _is_known_to_fail(self, parameters: Values) -> bool:
        known = self.evaluations.find(parameters)
        return known is not None and self.evaluations.get(known).status != "ok"

    def _room(self, span: Span) -> int:
        """Count how many times a point can be simulated in every scenario."""
        return (span[1] + 1 - span[0]) * self.study.pool.seats // (len(self.study.scenarios) or 1)

    def _seeds(self, span: Span, count: int) -> list[int]:
        """Draw seeds. Each follows from its place in the run, so no other stage has it."""
        start = random.Random(self.draw).randrange(len(FRESH_SEEDS))
        start += span[0] * self.study.pool.seats
        return [FRESH_SEEDS[(start + number) % len(FRESH_SEEDS)] for number in range(count)]

    def _distinct(self, points: Iterable[Values], most: int) -> list[Values]:
        baseline = self.study.baseline
        distinct = {tuple(point.values()): point for point in points if point != baseline}
        return list(distinct.values())[:most]

    def _beside_baseline(self, points: list[Values], span: Span) -> list[Order]:
        """Order the points and the baseline, all on the same seeds."""
        if not points:
            return []
        points = [*points, self.study.baseline]
        seeds = self._seeds(span, self._room(span) // len(points))
        return [(point, self.study.cases(seed)) for seed in seeds for point in points]

    def _stage(self, span: Span) -> Stage:
        by_point = defaultdict(list)
        for each in self.evaluations.between(*span):
            by_point[tuple(each.parameters.values())].append(each)
        searched_baseline = self.evaluations.baseline()
        assert searched_baseline is not None
        simulations = self.store.simulations
        candidates, baseline = [], Retest(searched_baseline, {}, [])
        for own in by_point.values():
            known = self.evaluations.find(own[0].parameters)
            point = self.evaluations.point(own[0].id if known is None else known)
            runs = [simulations.of(each.id) for each in own if each.status == "ok"]
            failures = [each for each in own if each.status != "ok"]
            retest = Retest(point, {run[0].case.seed: run for run in runs}, failures)
            if point.role == "baseline":
                baseline = retest
            else:
                candidates.append(retest)
        return Stage(self.study, candidates, baseline, searched_baseline)
