"""The settings of the pool of workers."""

from typing import Annotated, Literal

from pydantic import Field

from simtune.study.section import Duration, Section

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
        None, description='Per simulation, like "90s". Default: 20 times the slowest so far.'
    )
    retries: int = Field(2, ge=0, description="More attempts for a candidate whose worker died.")
    address: str | None = Field(
        None, description='An existing Ray cluster, "host:port". Default: a private local one.'
    )
    backend: Literal["ray", "inline"] = Field(
        "ray", description='"inline" simulates in the calling process, one at a time.'
    )

    OPERATIONAL = frozenset({"workers", "timeout", "retries", "address", "backend"})
