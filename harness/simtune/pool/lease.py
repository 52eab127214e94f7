"""Shares one licence's seats among the jobs that a user runs on this machine."""

import math
import time
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from simtune_bridge.processes import registry

TOPIC = "seats"
RENEW_SECONDS = 1.0


@dataclass(frozen=True)
class SeatRequest:
    """The seats of one licence that a job wants and has taken, as the registry holds them."""

    licence: str
    seats: int  # how many this job believes that there are
    folder: str
    since: float
    wanted: int = 0
    taken: int = 0


def fair_share(mine: SeatRequest, others: list[SeatRequest]) -> int:
    """Return the seats that a job may use now: an equal part of the largest cap.

    What one job does not want is shared among the rest.
    """
    claims = sorted([mine, *others], key=lambda claim: (claim.wanted, -claim.since))
    left = cap = max(claim.seats for claim in claims)
    for place, claim in enumerate(claims):
        part = min(claim.wanted, left // (len(claims) - place))
        if claim is mine:
            break
        left -= part
    return max(0, min(part, cap - sum(other.taken for other in others)))


class Lease:
    """A job's claim, kept in the process registry. With no `licence` there is none to share."""

    def __init__(self, licence: str | None, seats: int, folder: Path) -> None:
        self.claim = SeatRequest(licence or "", seats, str(folder), time.time())
        self.entry = registry.Registration(TOPIC) if licence else None
        self.allowed = 0
        self.others: list[SeatRequest] = []
        self.renewed_at = -math.inf

    def renew(self, wanted: int, in_use: int) -> int:
        """Update the claim, and return how many seats the job may use. It should free any more."""
        if self.entry is None:
            return wanted
        if wanted == self.claim.wanted and time.monotonic() < self.renewed_at + RENEW_SECONDS:
            return self.allowed
        with registry.reading(TOPIC) as (living, _):
            claims = (
                SeatRequest(**fields) for name, fields in living.items() if name != self.entry.name
            )
            self.others = [claim for claim in claims if claim.licence == self.claim.licence]
            self.allowed = fair_share(replace(self.claim, wanted=wanted), self.others)
            claim = replace(self.claim, wanted=wanted, taken=max(self.allowed, in_use))
            if claim != self.claim:
                self.entry.write(asdict(claim))
        self.claim, self.renewed_at = claim, time.monotonic()
        return self.allowed

    def explain(self) -> str:
        """Say which jobs the seats are shared with."""
        cap = max(claim.seats for claim in [self.claim, *self.others])
        folders = ", ".join(other.folder for other in self.others)
        return f"pool.seats = {cap} is shared with {folders}"

    def close(self) -> None:
        if self.entry:
            self.entry.withdraw()
