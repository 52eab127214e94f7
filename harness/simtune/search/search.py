"""One run, from batch to batch, kept in step with the store.

A run searches until it has a reason to stop, and then validates its result in two stages:

    search, search, ... -> selection -> confirmation

Under noisy limits, a noise check comes between some of the search's batches.
"""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from simtune.core.records import Evaluation, Order, Request
from simtune.problem.bands import with_wider_bands
from simtune.problem.budget import Budget
from simtune.problem.margins import with_margins, with_moved_outputs
from simtune.problem.scoring import loss
from simtune.problem.search_state import Phase, Span, StopConditions, StopReason
from simtune.problem.space import Space
from simtune.problem.stopping import Standing, rule_to_stop
from simtune.runtime.job import Job
from simtune.search.alarms import BatchAlarms, failure_error
from simtune.search.optimizer import OptimizerSetup, new_optimizer
from simtune.search.recording import EvaluationRecorder
from simtune.search.retesting import Retester, halves
from simtune.search.stopwatch import Stopwatch
from simtune.store.entries import SEARCH, VALIDATION
from simtune.store.iterations import IterationRecord
from simtune_optimizer.config import CMAConfig


class Search:
    """Decides what a run simulates next, each time that its last batch has ended.

    Its state is stored together with the points that it asked for, so a resume never asks anew.
    """

    def __init__(
        self,
        job: Job,
        algorithm: str,
        config: CMAConfig,
        iterations: int,
        seed: int,
        run: int = 0,
        start: dict[str, float] | None = None,
    ) -> None:
        self.study, self.store, self.run = job.study, job.store, run
        self.space = Space(job.study)
        start = start or job.study.baseline
        self.recorder = EvaluationRecorder(job, run)
        self.evaluations, self.history = job.store.evaluations(run), job.store.iterations(run)
        self.state = job.store.get(SEARCH.of_run(run))
        self.budget = Budget(job.study, iterations, self.state)
        self.conditions = StopConditions.of(job.study, iterations)
        self.stopwatch = Stopwatch(self.state)
        # The start counts too: a warm one must not meet the seeds that once selected it.
        seed_key = f"{seed} {self.space.position(start)}"
        self.retester = Retester(job.study, job.store, run, seed_key)
        batch_size, batches = self.budget.schedule.batch_size, self.budget.batches()
        self.optimizer = new_optimizer(
            algorithm, OptimizerSetup(job.study, start, seed, batch_size, batches, config)
        )
        if stored := self.history.optimizer_state():
            self.optimizer.restore(stored)
        self.alarms = BatchAlarms(self.budget, self.evaluations, self.optimizer.tolerated_failures)
        if self.alarms.has_batch_failed():  # that stopped the job, so a resume tries it again
            self.evaluations.reopen(self._batch())

    @property
    def progress(self) -> int:
        """The iterations done, counting all of the budget once the run has ended."""
        return self.budget.iterations if self.state.ending else self.state.iterations_done

    def next_simulations(self) -> dict[int, Request]:
        """Return what is left of this batch, or else the next one. Empty once the run has ended."""
        state = self.state
        while not (requests := self.recorder.unfinished(state.first, state.last)):
            if state.ending and state.stopped_under == self.conditions:
                break
            if self.alarms.has_batch_failed():
                raise failure_error(self._batch(), self.store.folder)
            with self.store.transaction():
                self.stopwatch.end_batch(guess=self._baseline().seconds / len(self.study.cases()))
                self._move_on()
                self.store.put(SEARCH.of_run(self.run), state)
                self.history.put_optimizer_state(self.optimizer.state())
        return requests

    def _move_on(self) -> None:
        """Store what the last batch has shown, decide whether to stop, and order the next batch."""
        state = self.state
        ended, state.phase = state.phase, None
        validation = state.validation_first, state.validation_last
        if ended == "selection":
            orders = self.retester.order_confirmation(validation)
            _, confirming = halves(validation)
            self._retest("confirmation", confirming, orders)
            return
        if ended == "search":
            self._tell()
        elif ended == "noise check":
            latest = state.noise_checks[-2:]  # one alone is erratic, and older ones are far away
            state.margins |= self.retester.margins_from(latest, self.budget.schedule.validation)
            searched = [each for each in self.evaluations if each.role == "search"]
            self.optimizer.revise(self._as_steered([self._baseline(), *searched]))
        elif ended == "confirmation":
            self.store.put(VALIDATION.of_run(self.run), self.retester.conclusion(validation))
        if state.stop_reason is None or state.stopped_under != self.conditions:
            self.optimizer.set_budget(self.budget.batches())
            self._record_standing()
            state.stop_reason, state.stopped_under = self._reason_to_stop(), self.conditions
        if ended == "search" and self._begin_noise_check():
            state.stop_reason = None
        elif state.stop_reason is None:
            self._ask()
        else:
            self._begin_validation()

    def _ask(self) -> None:
        """Order a batch of the optimiser's candidates."""
        state, cases = self.state, self.study.cases()
        if state.last == 0:
            self.optimizer.observe(self.store.evaluations().between(0, 0))
        candidates = self.optimizer.ask(self.budget.schedule.batch_size)
        self._begin("search", self.budget.next_batch())
        state.candidate_ids = [each.id for each in candidates]
        orders = [(each.parameters, cases) for each in candidates]
        state.asked = self.recorder.order(state.first, "search", orders)
        self._fill_spare_seats()

    def _fill_spare_seats(self) -> None:
        """Give the seats that known points leave free to untried neighbours of the best point."""
        state, cases = self.state, self.study.cases()
        new = len(self.evaluations.unfinished(state.first, state.last))
        spare = len(state.asked) - new
        if spare and (best := self.evaluations.best_or_nearest(self.study.objective.sign)):
            around = self.space.neighbours(best.parameters)
            untried = ((each, cases) for each in around if self.evaluations.find(each) is None)
            orders = list(itertools.islice(untried, spare))
            self.recorder.order(state.first, "search", orders, taken=new * len(cases))

    def _tell(self) -> None:
        """Give the optimiser the batch's evaluations, as the margins to noisy limits judge them."""
        state = self.state
        new = {each.id: each for each in self._batch()}
        state.is_flat = self.alarms.is_on_plateau(list(new.values()))
        results = self._as_steered([new.get(id) or self.evaluations.get(id) for id in state.asked])
        self.optimizer.tell(dict(zip(state.candidate_ids, results, strict=True)))
        spare = [each for id, each in new.items() if id not in state.asked]
        self.optimizer.observe(self._as_steered(spare))

    def _as_steered(self, results: Sequence[Evaluation]) -> list[Evaluation]:
        """Return evaluations as the optimiser is to see them: with margins, and wider bands."""
        study, baseline, margins = self.study, self._baseline(), self.state.margins
        widened = with_wider_bands(study, with_margins(study, results, baseline, margins), baseline)
        return with_moved_outputs(study, widened, baseline, margins)

    def _reason_to_stop(self) -> StopReason | None:
        """Find the first reason of: target, budget, convergence, a plateau, another stop rule."""
        ahead = self.budget.iterations_ahead
        rule = rule_to_stop(self.study, self.state, self._standing_after, ahead)
        if rule == "target":
            return rule
        if self.budget.is_spent:
            return "budget"
        if self.optimizer.has_ended:
            return "converged" if self.optimizer.has_converged else "budget"
        goes_on = self.optimizer.escapes_plateaus or self.study.optimizer.keep_going
        return "flat" if self.state.is_flat and not goes_on else rule

    def _record_standing(self) -> None:
        """Store how the best point stands now, with the optimiser's diagnostics."""
        best = self.evaluations.best_or_nearest(self.study.objective.sign)
        violation, objective = (best.violation, best.objective) if best else (None, None)
        diagnostics = self.optimizer.diagnostics
        self.history.add(IterationRecord(self.state.last, violation, objective, diagnostics))

    def _standing_after(self, iteration: int) -> Standing | None:
        """Find how the best point stood after this iteration, as the present margins judge it."""
        if not self.state.margins:
            record = self.history.latest(until=iteration)
            if record is None or record.objective is None:
                return None
            return record.violation or 0.0, self.study.objective.sign * record.objective
        searched = self.retester.searched(self.state.margins)
        searched = replace(searched, candidates=[searched.baseline, *searched.candidates])
        best = next((each for each in searched.ranking() if each.iteration <= iteration), None)
        return (best.violation or 0.0, loss(self.study, best)) if best else None

    def _begin_noise_check(self) -> bool:
        """Begin to measure the noise if that is due, and say whether it has begun."""
        span = self.budget.next_noise_check()
        if span and (orders := self.retester.order_noise_check(span, self.state.margins)):
            self.state.noise_checks.append(span)
            self._retest("noise check", span, orders)
            return True
        return False

    def _begin_validation(self) -> None:
        """Order the selection, if a validation is due and any point differs from the baseline."""
        state, span = self.state, self.budget.next_validation()
        if span is None:
            return
        selecting, _ = halves(span)
        if orders := self.retester.order_selection(selecting, state.margins, self.optimizer.centre):
            state.validation_first, state.validation_last = span
            state.validation_iterations += span[1] + 1 - span[0]
            self._retest("selection", selecting, orders)

    def _retest(self, phase: Phase, span: Span, orders: Sequence[Order]) -> None:
        self._begin(phase, span)
        self.state.asked = self.recorder.order(span[0], "validation", orders)

    def _begin(self, phase: Phase, span: Span) -> None:
        self.state.phase = phase
        self.state.first, self.state.last = span
        self.stopwatch.begin_batch()

    def _batch(self) -> list[Evaluation]:
        return self.evaluations.between(self.state.first, self.state.last)

    def _baseline(self) -> Evaluation:
        baseline = self.evaluations.baseline()
        assert baseline is not None, "a search begins after the baseline"
        return baseline
