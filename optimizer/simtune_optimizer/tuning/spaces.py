"""What may be tuned. Every point of a space is a valid configuration for its plan."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any

from simtune_optimizer import formulas
from simtune_optimizer.config import STRUCTURE_DIGITS, CMAConfig
from simtune_optimizer.presets import PRESET_NAMES, preset
from simtune_optimizer.tuning.plan import Plan
from simtune_optimizer.tuning.variables import Choice, Integer, Real, Variable, VariableValues

_PAPER_SEATS = 30
_ROUNDS = (1, 2, 3)
_SWITCHES = ("active", "elitist", "mirrored", "orthogonal", "threshold")


class PaperSpace:
    """The search space in Table 1 of Thomaser et al. (2023)."""

    variables: tuple[Variable, ...] = (
        Choice("rounds", _ROUNDS),  # the population, in multiples of the seats
        Real("parent_ratio", 0.2, 0.8),
        Real("sigma0", 0.01, 1),
        Real("c1", 1e-4, 1, log=True),
        Real("cc", 1e-4, 1, log=True),
        Real("cmu", 1e-4, 1, log=True),  # as a share of 1 - c1, so that their sum stays valid
        Real("csigma", 0.02, 1, log=True),
        *(Choice(name, (False, True)) for name in _SWITCHES),
        Choice("step_size", ("csa", "tpa", "msr")),
        Choice("weights", formulas.WEIGHTS),
    )

    def __init__(self, seats: int) -> None:
        self.seats, self.smallest = seats, CMAConfig().population_for(seats)

    def config(self, values: VariableValues, budget: int) -> CMAConfig:
        """Turn the variables' values into a configuration whose population fits the budget."""
        settings = {variable.name: values[variable.name] for variable in self.variables}
        rounds = min(settings.pop("rounds"), budget * self.seats // self.smallest)
        settings["cmu"] *= 1 - settings["c1"]
        return CMAConfig(population=rounds * self.smallest, **settings)

    def values(self, config: CMAConfig) -> VariableValues:
        """Turn a configuration into the variables' values. This is the inverse of `config`."""
        settings = dataclasses.asdict(config)
        settings["rounds"] = settings["population"] // self.smallest
        rest = 1 - settings["c1"]
        settings["cmu"] = settings["cmu"] / rest if rest else 1.0
        return {variable.name: settings[variable.name] for variable in self.variables}

    def enlarged(self, config: CMAConfig) -> CMAConfig:
        """Return the configuration with the next larger population, if there is one."""
        larger = config.population_for(self.seats) + self.smallest
        return dataclasses.replace(config, population=min(larger, _ROUNDS[-1] * self.smallest))

    @classmethod
    def published(cls) -> Iterator[tuple[VariableValues, int]]:
        """Yield each tuned row of the paper's Table 2 as values of this space, with its budget."""
        for name in PRESET_NAMES:
            if row := re.fullmatch(r"paper/f\d+-(\d+)", name):
                yield cls(_PAPER_SEATS).values(preset(name)), int(row[1])


_LARGEST_POPULATION = 200
_SMALLEST_WITH_TPA = 4
_THESIS_RANGE = (0.7, 1.3)  # times the default
_WIDE_RANGE = (1 / 3, 3.0)
# The settings that are tuned as a factor on their default, and the module that each belongs to.
_FACTORS: dict[str, tuple[str, Any] | None] = {
    "alpha_mu": None,  # scales cmu, which thereby still follows the population across restarts
    "c1": None,
    "cc": None,
    "csigma": None,
    "damping": ("step_size", "csa"),
    "threshold_start": ("threshold", True),
    "threshold_decay": ("threshold", True),
    "tpa_factor": ("step_size", "tpa"),
    "tpa_rate": ("step_size", "tpa"),
    "tpa_alpha": ("step_size", "tpa"),
}


class ThesisSpace:
    """The 11 modules and Table I of Lubben (2017), with IPOP's and BIPOP's factors apart.

    Rates are factors on what the textbook gives for the candidate's own population and parents.
    The wide ranges also free the first step size.
    """

    def __init__(self, plan: Plan, budget: int) -> None:
        self.dimension, self.seats = plan.dimension, plan.seats
        most = min(max(3, _LARGEST_POPULATION // plan.seats), budget)
        fewest = formulas.divide_up(2, plan.seats)
        population = formulas.textbook_population(plan.dimension)
        rounds = min(formulas.divide_up(population, plan.seats), most)
        plain = preset("0" * len(STRUCTURE_DIGITS), dimension=plan.dimension)
        self.textbook = dataclasses.replace(plain, population=rounds * plan.seats)

        low, high = _WIDE_RANGE if plan.wide else _THESIS_RANGE
        factors = {"sigma0": None} | _FACTORS if plan.wide else _FACTORS
        growth = (1.0, 4.0) if plan.wide else (1.4, 2.6)
        parents = (0.1, 0.7) if plan.wide else (0.35, 0.65)
        beta = (-0.5, 0.5) if plan.wide else (0.0, 1.0)  # the thesis's range for a default of 0
        self.variables: tuple[Variable, ...] = (
            *(Choice(name, options) for name, options in STRUCTURE_DIGITS.items()),
            Integer("rounds", fewest, most, first_step=max(1.0, rounds / 2)),
            Real("parent_ratio", *parents),
            *(Real(name, low, high, plan.wide, needs) for name, needs in factors.items()),
            Real("tpa_beta", *beta, needs=("step_size", "tpa")),
            Real("ipop_factor", *growth, needs=("restart", "ipop")),
            Real("bipop_factor", *growth, needs=("restart", "bipop")),
        )
        self.factors = tuple(factors)
        own = {"rounds": rounds, **dict.fromkeys(factors, 1.0)}
        self.start = {
            v.name: own[v.name] if v.name in own else getattr(plain, v.name) for v in self.variables
        }

    def config(self, values: VariableValues) -> CMAConfig:
        """Turn the variables' values into a configuration.

        A setting without effect keeps its default, so that configurations that run alike are equal.
        """
        settings = {
            v.name: values[v.name]
            for v in self.variables
            if not isinstance(v, Real) or v.is_active(values)
        }
        rounds = settings.pop("rounds")
        if settings["step_size"] == "tpa":
            rounds = max(rounds, formulas.divide_up(_SMALLEST_WITH_TPA, self.seats))
        factors = {name: settings.pop(name, 1.0) for name in self.factors}
        config = dataclasses.replace(self.textbook, population=rounds * self.seats, **settings)
        return self._scaled(config, {name: f for name, f in factors.items() if f != 1})

    def _scaled(self, config: CMAConfig, factors: dict[str, float]) -> CMAConfig:
        """Return the configuration with each named setting at its factor times its default."""
        n = self.dimension
        ranked = formulas.rank_count(config.population_for(self.seats), config.pairwise)
        parents = formulas.parent_count(ranked, config.parent_ratio)
        scheme = formulas.WEIGHTS.index(config.weights)
        mueff = formulas.selection_mass(scheme, 0, parents, parents, ranked)
        csigma = formulas.textbook_csigma(n, mueff, config.step_size == "csa")
        rates = {
            "c1": formulas.textbook_c1(n, mueff),
            "cc": formulas.textbook_cc(n, mueff),
            "csigma": csigma,
        }
        defaults = vars(config) | rates | {"damping": formulas.textbook_damping(n, mueff, csigma)}
        scaled: dict[str, Any] = {name: factor * defaults[name] for name, factor in factors.items()}
        scaled |= {name: min(scaled[name], 1.0) for name in rates if name in scaled}
        return dataclasses.replace(config, **scaled)
