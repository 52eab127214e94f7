"""Orders a search's simulations on fresh seeds, and reads them back for the rules to judge.

A validation calls `order_selection`, `order_confirmation` and `conclusion` in turn; its rules are
in `problem/validation.py`. A noise check calls `order_noise_check` and `margins_from`; its
rules are in `problem/margins.py`.
"""

import itertools
import random
from collections import defaultdict
from collections.abc import Iterable, Sequence

from simtune.core.records import Evaluation, Order
from simtune.problem.finalists import SearchResults, finalists
from simtune.problem.margins import Margins, measure_margins
from simtune.problem.outcome import Validation
from simtune.problem.retests import Retest, RetestGroup
from simtune.problem.search_state import Margin, Span
from simtune.problem.validation import conclude, plan_confirmation, shortlist
from simtune.store.entries import VALIDATION
from simtune.store.store import Store
from simtune.study.scenarios import FIRST_FRESH_SEED
from simtune.study.study import Study

FRESH_SEEDS = range(FIRST_FRESH_SEED, 2**31)
FEWEST_SEEDS = 2  # for each point of the selection
SEEDS_FOR_NOISE = 4  # for each point whose noise is to be measured, if so many fit
MOST_MEASURED_POINTS = 5

Values = dict[str, float]


def halves(validation: Span) -> tuple[Span, Span]:
    """Split a validation's iterations into the selection's and the confirmation's."""
    first, last = validation
    middle = (first + last + 1) // 2
    return (first, middle - 1), (middle, last)


class Retester:
    """Plans and reads one run's retests. It has no state: each step reads from the store."""

    def __init__(self, study: Study, store: Store, run: int, seed_key: str) -> None:
        """Set up for one run. The same `seed_key` always gives the same fresh seeds."""
        self.study, self.store, self.run, self.seed_key = study, store, run, seed_key
        self.evaluations = store.evaluations(run)

    def searched(self, margins: Margins) -> SearchResults:
        """Read what the search has evaluated on its own seeds."""
        baseline = self.evaluations.baseline()
        assert baseline is not None
        candidates = [each for each in self.evaluations if each.role == "search"]
        return SearchResults(self.study, candidates, baseline, margins)

    def order_noise_check(self, span: Span, margins: Margins) -> list[Order]:
        """Order retests of the search's best points, to measure the noise of the limited outputs.

        Each point gets seeds of its own, to see as many seeds as possible. The baseline is
        simulated on them too only if a limit depends on it.
        """
        is_relative = any(each.is_relative for each in self.study.constraints.values())
        companions = [self.study.baseline] if is_relative else []
        seeds = self._seeds(span, self._capacity(span) // (1 + len(companions)))
        places = min(MOST_MEASURED_POINTS, max(len(seeds) // SEEDS_FOR_NOISE, 1))
        ranking = self.searched(margins).ranking()
        points = self._distinct((each.parameters for each in ranking), places)
        return [
            (each, self.study.cases(seed))
            for point, seed in zip(itertools.cycle(points), seeds)
            for each in [point, *companions]
        ]

    def margins_from(self, spans: Sequence[Span], validation: int) -> dict[str, Margin]:
        """Measure the margins in these spans, for a validation of so many iterations."""
        stages = [self._stage(span) for span in spans]
        _, confirming = halves((1, validation))
        plan = plan_confirmation(self.study, self._capacity(confirming))
        return measure_margins(stages, self.searched({}).candidates, plan.seeds, plan.points)

    def order_selection(self, span: Span, margins: Margins, centre: Values | None) -> list[Order]:
        """Order the selection, or nothing if no point differs from the baseline.

        It has the finalists, the optimiser's centre, and the best of an earlier validation.
        """
        points = [each.parameters for each in finalists(self.searched(margins))]
        earlier = self.store.get(VALIDATION.of_run(self.run))
        if earlier and earlier.best:
            points.insert(1, earlier.best.parameters)
        if centre and not self._is_known_to_fail(centre):
            # Under limits, a safe finalist matters more where there are only two places.
            points.insert(2 if self.study.output_constraints else 1, centre)
        places = min(self.study.validation.finalists + 1, self._capacity(span) // FEWEST_SEEDS - 1)
        return self._beside_baseline(self._distinct(points, places), span)

    def order_confirmation(self, validation: Span) -> list[Order]:
        """Order the confirmation of the points that the finished selection shortlists."""
        selecting, confirming = halves(validation)
        plan = plan_confirmation(self.study, self._capacity(confirming))
        chosen = shortlist(self._stage(selecting), plan)
        return self._beside_baseline([each.parameters for each in chosen], confirming)

    def conclusion(self, validation: Span) -> Validation:
        """Read both finished stages, and return their outcome."""
        selecting, confirming = halves(validation)
        return conclude(self._stage(selecting), self._stage(confirming))

    def _is_known_to_fail(self, parameters: Values) -> bool:
        known = self.evaluations.find(parameters)
        return known is not None and self.evaluations.get(known).status != "ok"

    def _capacity(self, span: Span) -> int:
        """Count the evaluations that fit into a span, each of one seed in every scenario."""
        first, last = span
        return (last + 1 - first) * self.study.pool.seats // (len(self.study.scenarios) or 1)

    def _seeds(self, span: Span, count: int) -> list[int]:
        """Draw seeds. Each follows from its place in the run, so no other stage has it."""
        start = random.Random(self.seed_key).randrange(len(FRESH_SEEDS))
        start += span[0] * self.study.pool.seats
        return [FRESH_SEEDS[(start + number) % len(FRESH_SEEDS)] for number in range(count)]

    def _distinct(self, points: Iterable[Values], most: int) -> list[Values]:
        """Return the first `most` different points, leaving out the baseline."""
        baseline = self.study.baseline
        distinct = {tuple(point.values()): point for point in points if point != baseline}
        return list(distinct.values())[:most]

    def _beside_baseline(self, points: list[Values], span: Span) -> list[Order]:
        """Order the points and the baseline, all on the same seeds."""
        if not points:
            return []
        points = [*points, self.study.baseline]
        seeds = self._seeds(span, self._capacity(span) // len(points))
        return [(point, self.study.cases(seed)) for seed in seeds for point in points]

    def _stage(self, span: Span) -> RetestGroup:
        """Read the evaluations of a span, grouped by their parameters."""
        by_point = defaultdict(list)
        for each in self.evaluations.between(*span):
            by_point[tuple(each.parameters.values())].append(each)
        search_baseline = self.evaluations.baseline()
        assert search_baseline is not None
        candidates, baseline = [], Retest(search_baseline, {}, [])
        for evaluations in by_point.values():
            retest = self._retest(evaluations)
            if retest.point.role == "baseline":
                baseline = retest
            else:
                candidates.append(retest)
        return RetestGroup(self.study, candidates, baseline, search_baseline)

    def _retest(self, evaluations: Sequence[Evaluation]) -> Retest:
        """Gather one point's evaluations, one for each seed, under its id in the search if any."""
        first = evaluations[0]
        known = self.evaluations.find(first.parameters)
        point = self.evaluations.point(first.id if known is None else known)
        successes, failures = {}, []
        for evaluation in evaluations:
            if evaluation.status == "ok":
                simulations = self.store.simulations.of(evaluation.id)
                successes[simulations[0].case.seed] = simulations
            else:
                failures.append(evaluation)
        return Retest(point, successes, failures)
