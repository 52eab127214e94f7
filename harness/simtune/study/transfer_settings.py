"""The settings of `simtune transfer`."""

from typing import Annotated

from pydantic import Field

from simtune.core.settings import Section


class TransferSettings(Section):
    """The `[transfer]` table. The sphere and the untuned default always take part, as controls."""

    references: int = Field(2, ge=0, le=23, description="How many nearest functions to tune on.")
    functions: tuple[Annotated[int, Field(ge=1, le=24)], ...] = Field(
        (), description="BBOB functions to tune on as well, near or not."
    )
    presets: tuple[str, ...] = Field((), description='Named presets to compare too, like "auto".')
    budgets: tuple[Annotated[int, Field(ge=1)], ...] = Field(
        (),
        description="Iterations to compare at, each in runs of its own. Default: the optimizer's.",
    )
    runs: int = Field(
        5, ge=2, le=1000, description="Runs of each set. Raise it to narrow the intervals."
    )

    GROWABLE = frozenset({"runs"})
