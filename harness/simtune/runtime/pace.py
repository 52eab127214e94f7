"""Estimates the time that a job still needs."""

import time


class Pace:
    """A job's rate of progress since it was started or resumed, or a guess until it has one."""

    def __init__(self, guess: float | None = None) -> None:
        self.guess = guess  # seconds per unit of progress
        self.start: tuple[float, int] | None = None

    def seconds_left(self, done: int, total: int) -> float | None:
        """Estimate the time to reach `total`, or return None with neither progress nor a guess."""
        if self.start is None:
            self.start = time.monotonic(), done
        began, done_before = self.start
        seconds_each = self.guess
        if done > done_before:
            seconds_each = (time.monotonic() - began) / (done - done_before)
        return None if seconds_each is None else seconds_each * (total - done)
