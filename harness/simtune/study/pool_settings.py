"""The settings of the pool of workers."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from simtune.core.settings import Duration, Section
from simtune.simulators.base import SimulatorSettings

MAX_SEATS = 1000


class PoolSettings(Section):
    """The `[pool]` table."""

    seats: int = Field(
        30, ge=1, le=MAX_SEATS, description="The licence cap: simulations in one iteration."
    )
    workers: int | None = Field(
        None,
        ge=1,
        description="Actors to run, at most `seats`. Default: as cores and memory allow.",
    )
    timeout: Annotated[Duration, Field(gt=0)] | None = Field(
        None,
        description='Per simulation, like "90s". Default: 20 times the slowest result. '
        "Raising it retries what it cut off.",
    )
    retries: int = Field(
        2,
        ge=0,
        description="More attempts for a candidate whose worker died; at most one if it hung.",
    )
    address: str | None = Field(
        None, description='An existing Ray cluster, "host:port". Default: a private local one.'
    )
    backend: Literal["ray", "inline"] = Field(
        "ray", description='"inline" simulates in the calling process, one at a time.'
    )

    licence: str | None = Field(
        None,
        description='Jobs that give one name share their seats; "" shares none. Default: "matlab" '
        "for MATLAB and Simulink, else jobs on the same model share.",
    )

    OPERATIONAL = frozenset({"workers", "timeout", "retries", "address", "backend", "licence"})

    @property
    def is_cluster(self) -> bool:
        """Whether the workers run on the user's own Ray cluster."""
        return bool(self.address) and self.backend == "ray"

    def licence_for(self, simulator: SimulatorSettings) -> str | None:
        """Return the name under which a job shares its seats. Built-in models need no licence."""
        if self.licence is not None:
            return self.licence or None
        if {simulator.kind, getattr(simulator, "engine", None)} & {"matlab", "simulink"}:
            return "matlab"
        # Any other model may need a licence that we cannot know of, but then it always does.
        named = (getattr(simulator, key, None) for key in ("function", "model", "command"))
        model = next((model for model in named if isinstance(model, str | Path | tuple)), None)
        return hashlib.sha256(ascii(model).encode()).hexdigest()[:16] if model else None
