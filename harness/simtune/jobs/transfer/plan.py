"""Which CMA-ES settings a transfer study compares, and what that costs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from simtune.store.entries import (
    Entry,
)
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


PLAN = Entry[list[ComparedSet]]("plan", [])


def tuned_name(reference: str) -> str:
    return f"tuned on {reference}"


def budgets_of(study: Study) -> list[int]:
    return sorted(set(study.transfer.budgets)) or [study.optimizer.iterations]


def run_number(compared_sets: list[ComparedSet], index: int, repeat: int) -> int:
    """Run 0 is the baseline. More repeats only add numbers, so a study can be extended."""
    return 1 + repeat * len(compared_sets) + index


def seed_of(study: Study, repeat: int) -> int:
    """All compared_sets share a repeat's seed, which is what pairs their runs."""
    return (study.seed << 20) + repeat


def most_simulations(study: Study) -> tuple[int, int]:
    """For the landscape, and for the comparison. Fewer if the sphere is among the nearest."""
    settings = study.transfer
    sets = 2 + settings.references + len(set(settings.functions) - {SPHERE}) + len(settings.presets)
    samples = 0 if study.landscape.table else (1 + study.landscape.samples) * len(study.cases())
    return samples, sets * settings.runs * sum(budgets_of(study)) * study.pool.seats
