"""Estimates the time that a job still needs."""

import time


class Pace:
    """Goes by a guess until the job has made progress of its own since it was (re)started."""

    def __init__(self, guess: float | None = None) -> None:
        self.guess = guess  # seconds per unit of progress
        self.start: tuple[float, int] | None = None

    def seconds_left(self, done: int, total: int) -> float | None:
        self.start = self.start or (time.monotonic(), done)
        began, done_before = self.start
        each = (
            (time.monotonic() - began) / (done - done_before) if done > done_before else self.guess
        )
        return None if each is None else each * (total - done)
