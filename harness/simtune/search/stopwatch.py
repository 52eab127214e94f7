"""Keeps a search's running time and pace, by which `stop.deadline` is judged."""

import time

from simtune.problem.search_state import SearchState


class Stopwatch:
    """Writes the running time and the pace into a search's state."""

    def __init__(self, state: SearchState) -> None:
        self._state = state
        self._counted_until = time.monotonic()
        self._began: float | None = None  # None for a batch from before a resume

    def begin_batch(self) -> None:
        self._began = time.monotonic()

    def end_batch(self, guess: float) -> None:
        """Add the time since the last call. `guess` is the pace to assume until one is measured."""
        state, now = self._state, time.monotonic()
        state.seconds += now - self._counted_until
        self._counted_until = now
        if self._began is None:
            state.pace = state.pace or guess
            return
        # It rises at once and falls slowly, since to overrun a deadline is the worse mistake.
        pace = (now - self._began) / (state.last + 1 - state.first)
        state.pace = max(pace, (state.pace + pace) / 2)
