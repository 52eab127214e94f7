"""How long a task may take: what the user set, or else far longer than any has taken so far."""

from dataclasses import dataclass

SLOWEST_FACTOR = 20
SHORTEST_DERIVED = 60.0  # seconds; a busy machine can stall even a quick simulation
BEFORE_ANY_RESULT = 24 * 3600.0


@dataclass
class TimeLimit:
    timeout: float | None
    grace: float = 0.0  # for an adapter that enforces the timeout itself, more gently
    slowest: float | None = None
    shortest: float = SHORTEST_DERIVED
    has_evidence: bool = (
        False  # not before a whole batch has ended, as its first may be a quick one
    )

    def observe(self, seconds: float) -> None:
        self.slowest = max(seconds, self.slowest or 0.0)

    @property
    def seconds(self) -> float:
        if self.timeout is not None:
            return self.timeout + self.grace
        if self.slowest is None or not self.has_evidence:
            return BEFORE_ANY_RESULT
        return max(self.shortest, SLOWEST_FACTOR * self.slowest)

    def explain(self) -> str:
        if self.timeout is not None:
            return f"no result after {self.timeout:g} s"
        return (
            f"no result after {self.seconds:.0f} s, a limit derived from the simulations so far; "
            "set pool.timeout to choose your own"
        )
