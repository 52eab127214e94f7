"""The settings of a CMA-ES. Importing this module loads neither numpy nor numba."""

import dataclasses
import re
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field
from pydantic.dataclasses import dataclass

from simtune_optimizer import formulas

_SWITCH = (False, True)
# The digits of a structure string, left to right: each one's setting and what 0, 1 and 2 mean.
STRUCTURE_DIGITS: dict[str, tuple[Any, ...]] = {
    "active": _SWITCH,
    "elitist": _SWITCH,
    "mirrored": _SWITCH,
    "orthogonal": _SWITCH,
    "sequential": _SWITCH,
    "threshold": _SWITCH,
    "step_size": ("csa", "tpa"),
    "pairwise": _SWITCH,
    "weights": ("default", "equal"),
    "sampler": ("gaussian", "sobol", "halton"),
    "restart": ("none", "ipop", "bipop"),
}

_SMALLEST_POPULATION_OF_SEATS = 4
_POPULATION_FOR_FEW_SEATS = 6  # fills every iteration of 1, 2 or 3 seats


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid", allow_inf_nan=False))
class CMAConfig:
    """Everything that shapes a search. A rate left at None follows its textbook formula."""

    population: int | None = Field(
        default=None, ge=2, description="Candidates per generation; default: seats (6 below 4)."
    )
    parent_ratio: float = Field(
        default=0.5, gt=0, lt=1, description="Share of the ranked candidates that are parents."
    )
    sigma0: float = Field(
        default=0.2, gt=0, le=1, description="First step size, as a fraction of each range."
    )
    c1: float | None = Field(default=None, ge=0, le=1, description="Rank-one learning rate.")
    cc: float | None = Field(
        default=None, gt=0, le=1, description="Learning rate of the covariance path."
    )
    cmu: float | None = Field(default=None, ge=0, le=1, description="Rank-mu learning rate.")
    csigma: float | None = Field(
        default=None, gt=0, le=1, description="Learning rate of the step size's path or signal."
    )
    damping: float | None = Field(
        default=None, gt=0, description="Damping of the step size under CSA."
    )
    alpha_mu: float = Field(default=2.0, ge=0, description="Factor in the formula for cmu.")

    active: bool = Field(default=False, description="Also learn from the worst candidates.")
    elitist: bool = Field(default=False, description="Parents compete with their offspring.")
    mirrored: bool = Field(default=False, description="Sample steps in opposite pairs.")
    orthogonal: bool = Field(default=False, description="Sample steps at right angles.")
    sequential: bool = Field(
        default=False, description="End a generation early once it has found an improvement."
    )
    threshold: bool = Field(
        default=False, description="Lengthen short steps, less so as the budget runs out."
    )
    pairwise: bool = Field(default=False, description="Rank only the better one of each pair.")
    step_size: Literal["csa", "tpa", "msr"] = Field(
        default="csa", description="Step-size rule: cumulative, two-point or median success."
    )
    weights: Literal["default", "equal", "halving"] = Field(
        default="default", description="Parents' weights: logarithmic, equal, or 1/2, 1/4, ..."
    )
    sampler: Literal["gaussian", "sobol", "halton"] = Field(
        default="gaussian", description="Source of the normal draws."
    )
    restart: Literal["none", "ipop", "bipop"] = Field(
        default="none", description="How to start again when the search has stalled."
    )
    bound_repair: Literal["saturate", "reflect"] = Field(
        default="saturate", description="How a point outside the bounds is brought inside."
    )

    complementary: bool = Field(
        default=False, description="With orthogonal: also at right angles to recent generations."
    )
    settle: float = Field(
        default=0.0, ge=0, le=2, description="Late fall of the log step size while values stall."
    )
    finish: float = Field(
        default=0.0, ge=0, le=10, description="Fall of the log step size for the last generation."
    )
    model_step: float = Field(
        default=0.0, ge=0, le=1, description="How far the mean moves to a fitted model's optimum."
    )
    model_shape: float = Field(
        default=0.0, ge=0, le=1, description="How far the covariance follows that model's shape."
    )
    guarded: bool = Field(
        default=False, description="Go carefully among limits, failures and penalty values."
    )

    threshold_start: float = Field(
        default=0.1, ge=0, le=1, description="First length threshold; 0.1 is a typical step."
    )
    threshold_decay: float = Field(
        default=0.995, ge=0, description="Power of the remaining budget in the threshold."
    )
    tpa_factor: float = Field(
        default=1.0, gt=0, le=10, description="TPA's probe distance, in last moves of the mean."
    )
    tpa_alpha: float = Field(
        default=0.5, ge=0, le=10, description="TPA's change of the log step size."
    )
    tpa_beta: float = Field(
        default=0.0, ge=-10, le=10, description="Added to tpa_alpha when the step size grows."
    )
    tpa_rate: float | None = Field(
        default=None, gt=0, le=1, description="Learning rate of TPA's signal; default: csigma."
    )
    ipop_factor: float = Field(
        default=2.0, ge=1, description="Growth of the population at each IPOP restart."
    )
    bipop_factor: float = Field(
        default=2.0, ge=1, description="Growth of BIPOP's large population."
    )

    def __post_init__(self) -> None:
        if self.c1 is not None and self.cmu is not None and self.c1 + self.cmu > 1:
            raise ValueError(f"c1 + cmu must not exceed 1, but {self.c1} + {self.cmu} does")
        if self.step_size == "tpa" and self.population is not None and self.population < 4:
            raise ValueError(
                "TPA spends two candidates on its probes, so it needs a population of at least 4, "
                f"not {self.population}"
            )

    @property
    def assisted(self) -> bool:
        """Whether a model is fitted to the evaluations."""
        return self.model_step > 0 or self.model_shape > 0

    def population_for(self, seats: int) -> int:
        """Return the size of the first generation."""
        if self.population is not None:
            return self.population
        return seats if seats >= _SMALLEST_POPULATION_OF_SEATS else _POPULATION_FOR_FEW_SEATS

    def check(self, dimension: int, seats: int, iterations: int | None = None) -> None:
        """Raise ValueError if these settings cannot run on such a problem and budget."""
        for name, count in (("dimension", dimension), ("seats", seats), ("iterations", iterations)):
            if count is not None and count < 1:
                raise ValueError(f"{name} must be at least 1, not {count}")
        population = self.population_for(seats)
        needed = formulas.divide_up(population, seats)
        if iterations is not None and iterations < needed:
            raise ValueError(
                f"one generation of {population} takes {needed} iterations with seats = {seats}, "
                f"but the budget is {iterations}: raise iterations or lower the population"
            )
        # The formula for cmu stops at 1 - c1 by itself; the one for c1 has no such limit.
        if self.c1 is None and self.cmu is not None:
            ranked = formulas.rank_count(population, self.pairwise)
            parents = formulas.parent_count(ranked, self.parent_ratio)
            scheme = formulas.WEIGHTS.index(self.weights)
            mueff = formulas.selection_mass(scheme, 0, parents, parents, ranked)
            c1 = formulas.textbook_c1(dimension, mueff)
            if c1 + self.cmu > 1:
                raise ValueError(
                    f"c1 + cmu must not exceed 1, but cmu is {self.cmu} and the formula for c1 "
                    f"gives {c1:.4g} in {dimension} dimensions: lower cmu or set c1"
                )

    @property
    def structure(self) -> str:
        """The modules as the 11 digits of Lubben (2017). MSR and halving weights have none."""
        digits = ""
        for name, options in STRUCTURE_DIGITS.items():
            value = getattr(self, name)
            if value not in options:
                raise ValueError(f"a structure string has no digit for {name} = {value!r}")
            digits += str(options.index(value))
        return digits

    def with_structure(self, digits: str) -> Self:
        """Return these settings with the modules that an 11-digit structure string names."""
        if not re.fullmatch("[01]{9}[012]{2}", digits):
            raise ValueError(
                f"{digits!r} is not a structure: that is nine digits 0 or 1, then two from 0 to 2"
            )
        modules = {
            name: options[int(digit)]
            for (name, options), digit in zip(STRUCTURE_DIGITS.items(), digits, strict=True)
        }
        return dataclasses.replace(self, **modules)
