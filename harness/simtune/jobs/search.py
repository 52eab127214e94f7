"""One CMA-ES run kept in step with the store, and the loop that feeds runs to a pool."""

import math
from collections.abc import Iterator, Sequence

from simtune.jobs import alarms
from simtune.jobs.job import Job
from simtune.jobs.monitor import Monitor
from simtune.jobs.simulating import submit
from simtune.pool.pool import Pool
from simtune.store.evaluations import Evaluation, EvaluationLog, Point
from simtune_optimizer.cmaes import CMAES
from simtune_optimizer.config import CMAConfig


class Search:
    """State is stored together with the points it asked for, so a resume never asks anew."""

    def __init__(self, job: Job, config: CMAConfig, iterations: int, seed: int, run: int = 0):
        self.job, self.config, self.iterations, self.seed = job, config, iterations, seed
        self.evaluations = EvaluationLog(job.database, run)
        self.run = run
        self.stop_reason: str | None = None
        self.es = self._new_optimizer()
        if state := job.database.get_arrays(run):
            self.es.restore(state)
        self.iteration = self.evaluations.latest_iteration() or 0  # the one last asked for
        if self._has_failed():  # that stopped the job, so a resume tries it again
            self.evaluations.reopen(self.evaluations.of_iteration(self.iteration))

    @property
    def progress(self) -> int:
        """Iterations done, counting all of the budget once the run has ended."""
        return self.iterations if self.stop_reason else self.es.iteration

    def compile(self) -> None:
        """Take a throw-away step, so that the engine compiles while the workers start."""
        rehearsal = self._new_optimizer()
        rehearsal.tell([0.0] * len(rehearsal.ask()))

    def next_points(self) -> list[Point]:
        """What is left of this iteration, or else the next one. Empty once the run has ended."""
        if self.iteration and (unfinished := self.evaluations.unfinished(self.iteration)):
            return unfinished
        results = self.evaluations.of_iteration(self.iteration) if self.iteration else []
        if self._has_failed():
            raise alarms.failure_error(results, self.job.folder)
        is_flat = alarms.is_flat(self.job.study, self.evaluations, results)
        with self.job.database.transaction():
            self._tell(results)
            # A restart module is the optimiser's own answer to a plateau.
            gives_up = is_flat and self.config.restart == "none"
            self.stop_reason = self.es.stop_reason or ("flat" if gives_up else None)
            self._record()
            if self.stop_reason is None:
                self._ask()
            self.job.database.put_arrays(self.es.state(), self.run)
        return [] if self.stop_reason else self.evaluations.unfinished(self.iteration)

    def _has_failed(self) -> bool:
        is_untold = self.es.iteration < self.iteration
        return is_untold and alarms.has_failed(self.job.study, self.evaluations, self.iteration)

    def _tell(self, results: Sequence[Evaluation]) -> None:
        if self.es.iteration < self.iteration:  # an extended run has told its last one already
            sign = self.job.study.objective.sign
            self.es.tell([math.nan if e.objective is None else sign * e.objective for e in results])

    def _ask(self) -> None:
        parameters = self.job.study.parameters.items()
        points = [
            {name: p.from_axis(x) for (name, p), x in zip(parameters, position, strict=True)}
            for position in self.es.ask().tolist()
        ]
        self.iteration += 1
        self.evaluations.add_points(self.iteration, "search", points)

    def _record(self) -> None:
        es = self.es
        self.job.database.execute(
            "REPLACE INTO iterations VALUES (?, ?, ?, ?, ?, ?)",
            [self.run, self.iteration, es.sigma, es.repairs, es.restarts, self.stop_reason],
        )

    def _new_optimizer(self) -> CMAES:
        parameters = self.job.study.parameters.values()
        return CMAES(
            [p.to_axis(p.lower) for p in parameters],
            [p.to_axis(p.upper) for p in parameters],
            self.config,
            iterations=self.iterations,
            seats=self.job.study.pool.seats,
            x0=[p.to_axis(p.baseline) for p in parameters],
            seed=self.seed,
        )


def drive(searches: Sequence[Search], pool: Pool, monitor: Monitor) -> Iterator[None]:
    """Run searches side by side, each at its own pace. Yields whenever one has moved on."""
    owners: dict[int, Search] = {}  # by the id of each point under way

    def feed(search: Search) -> None:
        points = search.next_points()
        owners.update({point.id: search for point in points})
        submit(points, pool)
        monitor.dispatch(pool)

    for search in searches:
        feed(search)
    yield
    for attempts in monitor.drain(pool):
        searches[0].evaluations.add_attempts(attempts)
        answered = [owners.pop(attempt.key) for attempt in attempts if attempt.final]
        for search in dict.fromkeys(answered):
            if search not in owners.values():
                feed(search)
                yield
