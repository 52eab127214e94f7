"""How long a task may take: what the user set, or else far longer than any has taken so far."""

from dataclasses import dataclass

SLOWEST_FACTOR = 20
SHORTEST_DERIVED = 60.0  # seconds; a busy machine can stall even a quick simulation
BEFORE_ANY_RESULT = 24 * 3600.0


@dataclass
class TimeLimit:
    """The user's `timeout` or, if that is None, a limit derived from the slowest result."""

    timeout: float | None
    grace: float = 0.0  # for an adapter that enforces the timeout itself, more gently
    slowest: float | None = None
    shortest: float = SHORTEST_DERIVED
    # False until a whole batch has ended, as its first result may be a quick one.
    has_evidence: bool = False

    def observe(self, seconds: float) -> None:
        """Take account of how long a successful task took."""
        self.slowest = max(seconds, self.slowest or 0.0)

    @property
    def seconds(self) -> float:
        """The limit as it is now."""
        if self.timeout is not None:
            return self.timeout + self.grace
        if self.slowest is None or not self.has_evidence:
            return BEFORE_ANY_RESULT
        return max(self.shortest, SLOWEST_FACTOR * self.slowest)

    def explain(self) -> str:
        """Return the message for a task that this limit has cut off."""
        if self.timeout is not None:
            return f"no result after {self.timeout:g} s"
        return (
            f"no result after {self.seconds:.0f} s, a limit derived from the simulations so far; "
            "set pool.timeout to choose your own"
        )
