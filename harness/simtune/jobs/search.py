"""One CMA-ES run kept in step with the store, and the loop that feeds runs to a pool."""

import itertools
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

from simtune.jobs import alarms
from simtune.jobs.cma_search import CmaSearch
from simtune.jobs.job import Job
from simtune.jobs.monitor import Monitor
from simtune.jobs.retesting import Retester, halves
from simtune.jobs.simulating import Ledger, submit
from simtune.pool.pool import Pool
from simtune.problems.bands import with_wider_bands
from simtune.problems.margins import with_margins, with_moved_outputs
from simtune.problems.scoring import loss
from simtune.problems.space import Space
from simtune.problems.stopping import Standing, has_time, rule_to_stop
from simtune.simulators.worker import Request
from simtune.store.evaluations import EvaluationLog
from simtune.store.searches import Phase, SearchState, Span, StopReason, recorded_standing
from simtune.study.scenarios import Order
from simtune.study.schedule import least_validation
from simtune_optimizer.config import CMAConfig


class Search:
    """Batches of candidates, then validation's two, each asked for once the last has ended.

    Under noisy limits, measurements of the noise come between the batches.
    State is stored together with the points it asked for, so a resume never asks anew.
    """

    def __init__(
        self,
        job: Job,
        config: CMAConfig,
        iterations: int,
        seed: int,
        run: int = 0,
        start: dict[str, float] | None = None,
    ) -> None:
        self.job, self.study, self.run = job, job.study, run
        self.config, self.iterations, self.seed = config, iterations, seed
        self.schedule, self.space = job.study.schedule(iterations), Space(job.study)
        self.ledger = Ledger(job, run)
        self.evaluations = self.ledger.evaluations
        self.state = SearchState.load(job.database, run)
        self._start = self.space.position(start or job.study.baseline)
        # The start counts too: a warm one must not meet the seeds that once selected it.
        self.retester = Retester(job.study, self.evaluations, f"{seed} {self._start}")
        self.optimizer = CmaSearch(
            job.study,
            config,
            start=self._start,
            seed=seed,
            candidates=self.schedule.candidates,
            batches=self._batches(),
            resolution=self.state.resolution or self.space.resolution(self._start),
        )
        if arrays := job.database.get_arrays(run):
            self.optimizer.es.restore(arrays)
        self._counted_until = time.monotonic()
        self._asked_at: float | None = None  # None for a batch from before a resume
        if self._has_failed():  # that stopped the job, so a resume tries it again
            self.evaluations.reopen(self.evaluations.between(self.state.first, self.state.last))

    @property
    def progress(self) -> int:
        """Iterations done, counting all of the budget once the run has ended."""
        return self.iterations if self.state.ending else self.state.iterations_done

    def next_simulations(self) -> dict[int, Request]:
        """What is left of this batch, or else the next one. Empty once the run has ended."""
        state = self.state
        while not (requests := self.ledger.unfinished(state.first, state.last)):
            if state.ending and state.stopped_under == self._rules():
                break
            if self._has_failed():
                failures = self.evaluations.between(state.first, state.last)
                raise alarms.failure_error(failures, self.job.folder)
            with self.job.database.transaction():
                self._count_time()
                self._move_on()
                state.save(self.job.database, self.run)
                self.job.database.put_arrays(self.optimizer.es.state(), self.run)
        return requests

    def _move_on(self) -> None:
        state = self.state
        ended, state.phase = state.phase, None
        validation = state.validation_first, state.validation_last
        if ended == "selection":
            orders = self.retester.order_confirmation(validation)
            self._retest("confirmation", halves(validation)[1], orders)
            return
        if ended == "search":
            self._tell()
        elif ended == "measurement":
            latest = state.measurements[-2:]  # one alone is erratic, and older ones are far away
            state.margins |= self.retester.margins_from(latest, self.schedule.validation)
        elif ended == "confirmation":
            self.retester.conclusion(validation).save(self.job.database, self.run)
        if state.stop_reason is None or state.stopped_under != self._rules():
            state.resolution = self.optimizer.refit(self._batches())
            self._record()
            state.stop_reason, state.stopped_under = self._reason_to_stop(), self._rules()
        if ended == "search" and self._begin_measurement():
            state.stop_reason = None
        elif state.stop_reason is None:
            self._ask()
        else:
            self._begin_validation()

    def _ask(self) -> None:
        cases, last = self.study.cases(), self.state.last
        if last == 0:
            self.optimizer.begin(EvaluationLog(self.job.database).between(0, 0))
        orders = [(parameters, cases) for parameters in self.optimizer.ask()]
        self._begin("search", (last + 1, last + self.schedule.rounds))
        self.state.asked = self.ledger.order(last + 1, "search", orders)
        self._fill_spare_seats()

    def _fill_spare_seats(self) -> None:
        """Seats that known points leave free go to the untried neighbours of the leader."""
        state, cases = self.state, self.study.cases()
        new = len(self.evaluations.unsettled(state.first, state.last))
        spare = len(state.asked) - new
        if spare and (leader := self.evaluations.leader(self.study.objective.sign)):
            around = self.space.neighbours(leader.parameters)
            untried = ((x, cases) for x in around if self.evaluations.find(x) is None)
            orders = list(itertools.islice(untried, spare))
            self.ledger.order(state.first, "search", orders, taken=new * len(cases))

    def _tell(self) -> None:
        new = self.evaluations.between(self.state.first, self.state.last)
        self.state.is_flat = alarms.is_flat(self.study, self.evaluations, new)
        known = {each.id: each for each in new}
        results = [known.get(id) or self.evaluations.get(id) for id in self.state.asked]
        baseline = self.evaluations.baseline()
        assert baseline is not None
        study, margins = self.study, self.state.margins
        judged = with_wider_bands(study, with_margins(study, results, baseline, margins), baseline)
        self.optimizer.tell(with_moved_outputs(study, judged, baseline, margins))

    def _reason_to_stop(self) -> StopReason | None:
        # A restart module is the optimiser's own answer to a plateau.
        goes_on = self.config.restart != "none" or self.study.optimizer.keep_going
        ahead = self.schedule.rounds + self.schedule.validation
        rule = rule_to_stop(self.study, self.state, self._standing_after, ahead)
        if rule == "target":
            return rule
        if self.state.last + ahead > self.iterations:
            return "budget"
        return self.optimizer.es.stop_reason or (
            "flat" if self.state.is_flat and not goes_on else rule
        )

    def _standing_after(self, iteration: int) -> Standing | None:
        """Find how the leader stood then, as today's margins judge it."""
        if not self.state.margins:
            return recorded_standing(
                self.job.database, self.run, iteration, self.study.objective.sign
            )
        searched = self.retester.searched(self.state.margins)
        searched = replace(searched, candidates=[searched.baseline, *searched.candidates])
        leader = next((each for each in searched.ranking() if each.iteration <= iteration), None)
        return (leader.violation or 0.0, loss(self.study, leader)) if leader else None

    def _begin_measurement(self) -> bool:
        """Begin to measure the noise if that is due, and leaves room for the search to go on."""
        state, schedule = self.state, self.schedule
        pending = self._pending_measurements()
        is_due = pending and state.stop_reason is None and pending[0] <= state.last
        may_be_luck = pending and state.stop_reason == "target" and not state.measurements
        ahead = schedule.measurement + schedule.rounds + schedule.validation
        fits = state.last + ahead <= self.iterations and has_time(self.study, state, ahead)
        if not (fits and (is_due or may_be_luck)):
            return False
        span = state.last + 1, state.last + schedule.measurement
        if orders := self.retester.order_measurement(span, state.margins):
            state.measurements.append(span)
            self._retest("measurement", span, orders)
        return bool(orders)

    def _pending_measurements(self) -> list[int]:
        """List the iterations after which one is still due."""
        measured = self.state.measurements
        return [
            due for due in self.schedule.measure_after if not measured or due >= measured[-1][0]
        ]

    def _begin_validation(self) -> None:
        """If the search has gone on since the last one, and there are iterations and time left."""
        state, study = self.state, self.study
        length = min(self.schedule.validation, self.iterations - state.last)
        has_room = length >= least_validation(study.pool.seats, len(study.scenarios) or 1)
        is_in_time = study.stop.seconds_left(state.seconds) > 0
        if state.last > state.validation_last and has_room and is_in_time:
            span = state.last + 1, state.last + length
            selecting, mean = halves(span)[0], self.space.values(self.optimizer.es.mean.tolist())
            if orders := self.retester.order_selection(selecting, state.margins, mean):
                state.validation_first, state.validation_last = span
                state.validation_iterations += length
                self._retest("selection", selecting, orders)

    def _retest(self, phase: Phase, span: Span, orders: Sequence[Order]) -> None:
        self._begin(phase, span)
        self.state.asked = self.ledger.order(span[0], "validation", orders)

    def _begin(self, phase: Phase, span: Span) -> None:
        self.state.phase, (self.state.first, self.state.last) = phase, span
        self._asked_at = time.monotonic()

    def _has_failed(self) -> bool:
        state = self.state
        return bool(state.phase) and alarms.has_failed(
            self.study, self.evaluations, state.first, state.last
        )

    def _rules(self) -> str:
        return repr(
            [self.iterations, self.study.optimizer.keep_going, self.study.stop.model_dump_json()]
        )

    def _count_time(self) -> None:
        state, now = self.state, time.monotonic()
        state.seconds += now - self._counted_until
        self._counted_until = now
        if self._asked_at is not None:
            # It rises at once and falls slowly, since to overrun a deadline is the worse mistake.
            pace = (now - self._asked_at) / (state.last + 1 - state.first)
            state.pace = max(pace, (state.pace + pace) / 2)
        elif not state.pace and (baseline := self.evaluations.baseline()):
            state.pace = baseline.seconds / len(self.study.cases())

    def _record(self) -> None:
        es, leader = self.optimizer.es, self.evaluations.leader(self.study.objective.sign)
        self.job.database.execute(
            "REPLACE INTO iterations VALUES (?, ?, ?, ?, ?, ?, ?)",
            [
                *(self.run, self.state.last, es.sigma, es.repairs, es.restarts),
                *((leader.violation, leader.objective) if leader else (None, None)),
            ],
        )

    def _batches(self) -> int:
        """The optimiser's budget. A validation before the run was extended counts as spent."""
        state, schedule = self.state, self.schedule
        measured = sum(last + 1 - first for first, last in state.measurements)
        spent = state.validation_iterations + measured
        planned = schedule.validation + len(self._pending_measurements()) * schedule.measurement
        searched = max(state.last, state.validation_last) - spent
        left = self.iterations - planned - spent
        one_generation = -(-self.config.population_for(schedule.candidates) // schedule.candidates)
        return max(max(left, searched) // schedule.rounds, one_generation)


def drive(searches: Sequence[Search], pool: Pool, monitor: Monitor) -> Iterator[None]:
    """Run searches side by side, each at its own pace. Yields whenever one has moved on."""
    owners: dict[int, Search] = {}  # by the id of each simulation under way
    awaited: Counter[Search] = Counter()
    ledger = searches[0].ledger

    def feed(search: Search, requests: dict[int, Request]) -> None:
        owners.update(dict.fromkeys(requests, search))
        awaited[search] = len(requests)
        submit(requests, pool)
        monitor.dispatch(pool)

    for search in searches:
        feed(search, search.next_simulations())
    yield
    for attempts in monitor.drain(pool):
        answered = [owners.pop(a.key) for a in attempts if a.final and a.key in owners]
        awaited.subtract(answered)
        ready = [search for search in dict.fromkeys(answered) if not awaited[search]]
        if not ready:
            ledger.record(attempts)
            continue
        try:  # one commit for the last results and the next points, since every seat waits for it
            with ledger.database.transaction():
                ledger.record(attempts)
                batches = {search: search.next_simulations() for search in ready}
        except Exception:
            ledger.record(attempts)  # they were rolled back too
            raise
        for search, requests in batches.items():
            feed(search, requests)
        yield
