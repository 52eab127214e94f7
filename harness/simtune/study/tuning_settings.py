"""The settings of `simtune tune`."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from simtune.core.settings import Section
from simtune_optimizer.presets import PAPER_BUDGETS

MAX_DIMENSION = 100  # of the compiled BBOB functions
MAX_INSTANCE = 200_000  # leaves room above it for the unseen ones


def _ascending(numbers: tuple[int, ...]) -> tuple[int, ...]:
    if not numbers:
        raise ValueError("needs at least one entry")
    return tuple(sorted(set(numbers)))


Ascending = AfterValidator(_ascending)


class TuningSettings(Section):
    """The `[tuning]` table."""

    method: Literal["nsga2", "mies", "ga", "two-stage", "common"] = Field(
        "nsga2", description="The paper's NSGA-II, or one of the thesis's searches."
    )
    functions: Annotated[tuple[Annotated[int, Field(ge=1, le=24)], ...], Ascending] | None = Field(
        None, description="BBOB functions to tune on. Default: a `bbob` simulator's, else [1]."
    )
    dimension: int | None = Field(
        None, ge=2, le=MAX_DIMENSION, description="Default: the number of free parameters."
    )
    budgets: Annotated[tuple[Annotated[int, Field(ge=1, le=10**7)], ...], Ascending] = Field(
        PAPER_BUDGETS, description="The numbers of iterations to find a preset for."
    )
    instances: Annotated[tuple[Annotated[int, Field(ge=0, le=MAX_INSTANCE)], ...], Ascending] = (
        Field((0, 1, 2, 3, 4), description="The instances that the search sees.")
    )
    runs: int | None = Field(
        None, ge=1, le=10_000, description="Runs on each instance. Default: 100; 8 for the mock."
    )
    unseen_instances: int = Field(
        30, ge=10, le=1000, description="For the final, and as many again for the validation."
    )
    trials: int | None = Field(
        None,
        ge=2,
        description="Configurations to try. Default: 2,000 in all for NSGA-II and 10,000 without "
        "racing; 240 for each budget otherwise; 48 for the mock. Raise it to extend a tuning.",
    )
    racing: bool = Field(
        True, description="Drop poor trials after a few runs. Off is the paper's plain protocol."
    )
    ranking: Literal["utility", "ert"] | None = Field(
        None, description='"ert" is ERT, then FCE. Default: "utility" for NSGA-II, else "ert".'
    )
    target: float = Field(1e-8, gt=0, description="The error at which ERT counts a success.")
    ranges: Literal["wide", "thesis"] = Field(
        "wide", description="The MIES's ranges: a factor of 3 either way, or the thesis's 30%."
    )

    GROWABLE = frozenset({"trials"})

    @model_validator(mode="after")
    def _check_ranking(self) -> Self:
        if self.method == "nsga2" and self.ranking == "ert":
            raise ValueError('NSGA-II minimises the utility; ranking = "ert" needs another method')
        return self
