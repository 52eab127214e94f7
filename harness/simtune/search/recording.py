"""What every job that simulates has in common: its recorder, the baseline and the exports."""

import logging
from collections.abc import Iterable, Sequence

from simtune.core.records import Attempt, Evaluation, Expected, Order, Point, Request, Role
from simtune.problem.scoring import combine, judged
from simtune.runtime.job import Job
from simtune.search.output_names import expected_outputs

log = logging.getLogger(__name__)


class EvaluationRecorder:
    """Turns points into simulations to do, and their attempts into the points' results."""

    def __init__(self, job: Job, run: int = 0) -> None:
        self.study, self.store = job.study, job.store
        self.evaluations = job.store.evaluations(run)
        self.simulations = job.store.simulations
        self._expected: Expected | None = None

    def order(self, first: int, role: Role, orders: Iterable[Order], taken: int = 0) -> list[int]:
        """Store points, seat by seat from the iteration `first` on, and return their ids.

        `taken` seats are in use. A search's point that is known keeps its id, and costs nothing.
        """

        def iteration(place: int) -> int:
            return first and first + place // self.study.pool.seats

        ids = []
        may_reuse = role == "search" and self.study.is_repeatable
        with self.store.transaction():
            for parameters, cases in orders:
                known = self.evaluations.find(parameters) if may_reuse else None
                if known is None:
                    point = self.evaluations.add_point(
                        iteration(taken + len(cases) - 1), role, parameters
                    )
                    for place, case in enumerate(cases, start=taken):
                        self.simulations.add(point, iteration(place), case)
                    known, taken = point.id, taken + len(cases)
                ids.append(known)
        return ids

    def unfinished(self, first: int, last: int) -> dict[int, Request]:
        """The simulations of these iterations that are still to be done, by id."""
        may_inherit = bool(self.study.warm_start) and first > 0  # iteration 0 tests the inheritance
        return self.requests(self.evaluations.unsettled(first, last), may_inherit=may_inherit)

    def requests(self, points: Sequence[Point], *, may_inherit: bool = False) -> dict[int, Request]:
        """Return what is left to simulate of these points, held to the baseline's outputs."""
        requests = self.simulations.unfinished(points)
        expected = self._expected = self._expected or expected_outputs(self.study, self.store)
        if expected is None:
            return requests
        inherited = [
            Attempt(key, "ok", old, "", 0.0, None)
            for key, request in requests.items()
            if may_inherit
            and (old := self.simulations.inherited(request))
            and old["outputs"].get(expected["output"]) == old["objective"]
        ]
        self.record(inherited)
        for attempt in inherited:
            del requests[attempt.key]
        return {key: {**request, "expected": expected} for key, request in requests.items()}

    def record(self, attempts: Sequence[Attempt]) -> list[Evaluation]:
        """Store attempts, of whichever run. Returns the evaluations that they complete."""
        if not attempts:
            return []
        with self.store.transaction():
            self.simulations.add_attempts(attempts)
            ids = {self.simulations.point_of(attempt.key) for attempt in attempts if attempt.final}
            return self.settle([self.evaluations.point(id) for id in sorted(ids)])

    def settle(self, points: Sequence[Point]) -> list[Evaluation]:
        """Sum up those whose simulations have all ended. Limits may depend on the baseline."""
        settled, baseline = [], self.evaluations.baseline()
        for point in points:
            simulations = self.simulations.of(point.id)
            if not all(simulation.result for simulation in simulations):
                continue
            result = combine(self.study, simulations)
            if point.role == "baseline":
                result = judged(self.study, result, result.outputs)
            elif baseline is None:
                continue
            elif point.role != "validation":
                result = judged(self.study, result, baseline.outputs)
            self.evaluations.add_result(point, result)
            settled.append(Evaluation(**vars(point), **vars(result)))
        return settled
