"""What a search asks of an optimiser. One suite of tests holds every optimiser to it."""

import pkgutil
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from simtune.core.errors import StudyError
from simtune.core.records import Evaluation
from simtune.core.settings import did_you_mean
from simtune.study.study import Study
from simtune_optimizer.config import CMAConfig

if TYPE_CHECKING:
    from numpy.typing import NDArray

# The one list of optimisers, by the name that `optimizer.algorithm` gives them.
OPTIMIZERS = {
    "auto": "simtune.search.auto:AutoOptimizer",
    "cma-es": "simtune.search.cmaes:CmaesOptimizer",
}

Arrays = dict[str, "NDArray[Any]"]


@dataclass(frozen=True)
class OptimizerSetup:
    """All that an optimiser is given when it is made."""

    study: Study
    start: dict[str, float]  # the baseline's parameters, or a warm start's
    seed: int
    batch_size: int  # how many candidates can be simulated at a time
    batches: int  # how many such batches the budget has room for
    config: CMAConfig  # of the CMA-ES, for an optimiser that uses one


class Candidate(NamedTuple):
    id: int  # chosen by the optimiser, and never given twice
    parameters: dict[str, float]  # all of them, as `Space.values` makes them


class Optimizer(Protocol):
    """Proposes calibrations and learns from their evaluations, without any input or output.

    The same setup and the same calls must give the same candidates. Subclass it, write the five
    abstract methods, and override the others where the optimiser has more to offer.
    """

    @abstractmethod
    def __init__(self, setup: OptimizerSetup) -> None: ...

    @abstractmethod
    def ask(self, count: int) -> list[Candidate]:
        """Propose up to `count` new candidates, or none if it needs results or has ended."""

    @abstractmethod
    def tell(self, results: Mapping[int, Evaluation]) -> None:
        """Take evaluations by their candidates' ids, in any order and any number at a time.

        Each has all of its outputs. A failure has a status other than "ok", and no objective.
        """

    @abstractmethod
    def state(self) -> Arrays:
        """Return a copy of all that it has learnt and handed out, as arrays of numbers or text."""

    @abstractmethod
    def restore(self, state: Arrays) -> None:
        """Go on exactly where the optimiser was that returned this state."""

    def observe(self, results: Sequence[Evaluation]) -> None:
        """Take evaluations that it has not asked for, such as the baseline's."""

    def revise(self, results: Sequence[Evaluation]) -> None:
        """Take all evaluations so far again, since the margins to noisy limits have changed."""
        return

    def set_budget(self, batches: int) -> None:
        """Take the total number of batches anew, after each one. A resume may raise it."""

    def warm_up(self) -> None:
        """Do slow preparation, such as compiling, while the workers start."""

    @property
    def has_converged(self) -> bool:
        """Whether it has ended because there is nothing more to find."""
        return False

    @property
    def has_ended(self) -> bool:
        """Whether it will propose no more under its present budget."""
        return self.has_converged

    @property
    def centre(self) -> dict[str, float] | None:
        """Its own estimate of the best calibration, which a validation then tries too."""
        return None

    @property
    def escapes_plateaus(self) -> bool:
        """Whether the search should go on after a whole batch has returned one value."""
        return False

    @property
    def tolerated_failures(self) -> int:
        """How many failed or penalised candidates in a row it may need to find its way back."""
        return 0

    @property
    def diagnostics(self) -> dict[str, float]:
        """Figures to store after each batch. The report shows `sigma`, `repairs` and `restarts`."""
        return {}


def check_algorithm(study: Study) -> None:
    """Refuse a study that names an unknown optimiser, without loading any."""
    name = study.optimizer.algorithm
    if name is not None and name not in OPTIMIZERS:
        raise StudyError(f"optimizer.algorithm: no {name!r}; {did_you_mean(name, OPTIMIZERS)}")


def new_optimizer(name: str, setup: OptimizerSetup) -> Optimizer:
    """Load and set up the optimiser of this name."""
    kind: type[Optimizer] = pkgutil.resolve_name(OPTIMIZERS[name])
    return kind(setup)
