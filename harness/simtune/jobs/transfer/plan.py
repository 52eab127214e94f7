"""Which CMA-ES settings a transfer study compares, and what that costs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from simtune.store.entries import Entry
from simtune.study.study import Study
from simtune_optimizer.config import CMAConfig

SPHERE = 1
DEFAULT = "default"
LANDSCAPE_FOLDER = Path("landscape")
TUNING_FOLDER = Path("tuning")

Origin = Literal["untuned", "sphere", "nearest", "chosen", "preset"]


@dataclass(frozen=True)
class ComparedSet:
    """One set of CMA-ES settings at one budget."""

    name: str
    origin: Origin
    iterations: int
    config: CMAConfig
    algorithm: str = "cma-es"


PLAN = Entry[list[ComparedSet]]("plan", [])


def tuned_name(reference: str) -> str:
    """Return the name of the set that was tuned on a reference, such as "f17"."""
    return f"tuned on {reference}"


def budgets_of(study: Study) -> list[int]:
    """Return the numbers of iterations at which the sets are compared, in ascending order."""
    return sorted(set(study.transfer.budgets)) or [study.optimizer.iterations]


def run_number(compared_sets: list[ComparedSet], index: int, repeat: int) -> int:
    """Return the number under which one repeat of the set at `index` is stored.

    Run 0 is the baseline. More repeats only add numbers, so a study can be extended.
    """
    return 1 + repeat * len(compared_sets) + index


def seed_of(study: Study, repeat: int) -> int:
    """Return a repeat's seed. All sets share it, which is what pairs their runs."""
    return (study.seed << 20) + repeat


def most_simulations(study: Study) -> tuple[int, int]:
    """Return the most simulations that the landscape and the comparison can each take.

    The comparison takes fewer if the sphere is among the nearest functions.
    """
    settings = study.transfer
    chosen = set(settings.functions) - {SPHERE}
    sets = 2 + settings.references + len(chosen) + len(settings.presets)  # 2: default and sphere
    points = 0 if study.landscape.table else 1 + study.landscape.samples
    iterations = sets * settings.runs * sum(budgets_of(study))
    return points * len(study.cases()), iterations * study.pool.seats
