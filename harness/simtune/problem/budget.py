"""What is left of a run's iterations, and what there is still room for."""

from simtune.problem.search_state import SearchState, Span
from simtune.problem.stopping import has_time
from simtune.study.schedule import least_validation
from simtune.study.study import Study


class Budget:
    """Works out which iterations come next, from a search's `state` as it is at each call."""

    def __init__(self, study: Study, iterations: int, state: SearchState) -> None:
        self.study, self.iterations, self.state = study, iterations, state
        self.schedule = study.schedule(iterations)

    @property
    def iterations_ahead(self) -> int:
        """The iterations that one more batch and the validation after it would take."""
        return self.schedule.batch_length + self.schedule.validation

    @property
    def is_spent(self) -> bool:
        """Whether there is no room for another batch."""
        return self.state.last + self.iterations_ahead > self.iterations

    def batches(self) -> int:
        """Count the batches that the optimiser gets in all, those that it has had included.

        Noise checks and validations, past or planned, take their iterations from it.
        """
        state, schedule = self.state, self.schedule
        measured = sum(last + 1 - first for first, last in state.noise_checks)
        retested = state.validation_iterations + measured
        planned = (
            schedule.validation + len(self._pending_noise_checks()) * schedule.noise_check_length
        )
        searched = max(state.last, state.validation_last) - retested
        return max(self.iterations - planned - retested, searched) // schedule.batch_length

    def next_batch(self) -> Span:
        """Return the iterations of the next batch of candidates."""
        return self._next(self.schedule.batch_length)

    def next_noise_check(self) -> Span | None:
        """Return the iterations in which to measure the noise, if that is due and leaves room."""
        state, pending = self.state, self._pending_noise_checks()
        if not pending:
            return None
        is_due = state.stop_reason is None and pending[0] <= state.last
        target_may_be_luck = state.stop_reason == "target" and not state.noise_checks
        ahead = self.schedule.noise_check_length + self.iterations_ahead
        fits = state.last + ahead <= self.iterations and has_time(self.study, state, ahead)
        if fits and (is_due or target_may_be_luck):
            return self._next(self.schedule.noise_check_length)
        return None

    def next_validation(self) -> Span | None:
        """Return the iterations in which to validate, if there is a new result and room for it."""
        state, study = self.state, self.study
        length = min(self.schedule.validation, self.iterations - state.last)
        has_searched_on = state.last > state.validation_last
        has_room = length >= least_validation(study.pool.seats, len(study.scenarios) or 1)
        is_in_time = study.stop.seconds_left(state.seconds) > 0
        return self._next(length) if has_searched_on and has_room and is_in_time else None

    def _next(self, iterations: int) -> Span:
        return self.state.last + 1, self.state.last + iterations

    def _pending_noise_checks(self) -> list[int]:
        """List the iterations after which a noise check is still due."""
        measured = self.state.noise_checks
        return [
            due
            for due in self.schedule.noise_checks_after
            if not measured or due >= measured[-1][0]
        ]
