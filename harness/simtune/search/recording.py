"""Stores the points that a job orders, and the results that come back for them."""

from collections.abc import Iterable, Sequence

from simtune.core.records import Attempt, Evaluation, Expected, Order, Point, Request, Role
from simtune.problem.scoring import combine, judged
from simtune.runtime.job import Job
from simtune.search.output_names import expected_outputs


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
            if first == 0:  # it holds the baseline and the start, however many seats they take
                return 0
            return first + place // self.study.pool.seats

        ids = []
        may_reuse = role == "search" and self.study.is_repeatable
        with self.store.transaction():
            for parameters, cases in orders:
                known = self.evaluations.find(parameters) if may_reuse else None
                if known is not None:
                    ids.append(known)
                    continue
                ends_in = iteration(taken + len(cases) - 1)
                point = self.evaluations.add_point(ends_in, role, parameters)
                for place, case in enumerate(cases, start=taken):
                    self.simulations.add(point, iteration(place), case)
                taken += len(cases)
                ids.append(point.id)
        return ids

    def unfinished(self, first: int, last: int) -> dict[int, Request]:
        """Return the simulations of these iterations that are still to be done, by id."""
        # Iteration 0 is always simulated, to check that a warm start's results still hold.
        may_reuse = bool(self.study.warm_start) and first > 0
        return self.requests(self.evaluations.unfinished(first, last), may_reuse=may_reuse)

    def requests(self, points: Sequence[Point], *, may_reuse: bool = False) -> dict[int, Request]:
        """Return what is left to simulate of these points, held to the baseline's outputs.

        With `may_reuse`, what a warm start has simulated already is recorded instead.
        """
        requests = self.simulations.unfinished(points)
        if self._expected is None:
            self._expected = expected_outputs(self.study, self.store)
        expected = self._expected
        if expected is None:
            return requests
        if may_reuse:
            reused = []
            for key, request in requests.items():
                old = self.simulations.reusable(request)
                if old and old["outputs"].get(expected["output"]) == old["objective"]:
                    reused.append(Attempt(key, "ok", old, "", 0.0, None))
            self.record(reused)
            for attempt in reused:
                del requests[attempt.key]
        return {key: {**request, "expected": expected} for key, request in requests.items()}

    def record(self, attempts: Sequence[Attempt]) -> list[Evaluation]:
        """Store attempts, which may be of any run, and return the evaluations that they finish."""
        if not attempts:
            return []
        with self.store.transaction():
            self.simulations.add_attempts(attempts)
            ids = {self.simulations.point_of(attempt.key) for attempt in attempts if attempt.final}
            return self.finish([self.evaluations.point(id) for id in sorted(ids)])

    def finish(self, points: Sequence[Point]) -> list[Evaluation]:
        """Store and return the evaluation of each point whose simulations have all ended.

        Other points wait for the baseline's result, since limits may depend on it.
        """
        finished, baseline = [], self.evaluations.baseline()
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
            finished.append(Evaluation(**vars(point), **vars(result)))
        return finished
