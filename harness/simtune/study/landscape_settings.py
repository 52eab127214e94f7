"""The settings of `simtune landscape`."""

from typing import Literal

from pydantic import Field

from simtune.core.settings import Section, StudyPath

MAX_SAMPLES = 65_536  # the work on neighbours grows with the square


class LandscapeSettings(Section):
    """The `[landscape]` table."""

    samples: int = Field(
        512, ge=32, le=MAX_SAMPLES, description="Sobol' points to simulate. Raise it to extend."
    )
    table: StudyPath | None = Field(
        None, description="A CSV file of samples, used whole in place of any simulation."
    )
    standardise: bool = Field(True, description="Make the objective's unit irrelevant.")
    scaling: Literal["rank", "minmax"] = Field(
        "rank", description='How features are weighed. "minmax" is the paper\'s way.'
    )
    blends: int = Field(
        0, ge=0, le=1000, description="MA-BBOB blends to compare with, beside the 24 functions."
    )
    resamples: int = Field(
        20, ge=0, le=1000, description="Random halves of the sample on which to rank again."
    )

    # These change the analysis, which is simply done again. The simulations still hold.
    OPERATIONAL = frozenset({"standardise", "scaling", "blends", "resamples"})
    GROWABLE = frozenset({"samples"})
