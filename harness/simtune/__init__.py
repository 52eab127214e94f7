"""Calibrate slow simulations with CMA-ES, and never lose one.

Each public name is imported on first use, since numba and pandas take a second to load.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from simtune.benchmarking.functions import bbob as bbob
    from simtune.benchmarking.table import benchmark as benchmark
    from simtune.benchmarking.table import ert as ert
    from simtune.benchmarking.table import fce as fce
    from simtune.benchmarking.table import utility as utility
    from simtune.commands.check import check as check
    from simtune.commands.init import init as init
    from simtune.commands.report import report as report
    from simtune.commands.resume import resume as resume
    from simtune.commands.status import status as status
    from simtune.core.errors import JobError as JobError
    from simtune.core.errors import SimtuneError as SimtuneError
    from simtune.core.errors import StudyError as StudyError
    from simtune.jobs import load as load
    from simtune.jobs.landscape.job import landscape as landscape
    from simtune.jobs.reproduce.paper import reproduce_paper as reproduce_paper
    from simtune.jobs.reproduce.thesis import reproduce_thesis as reproduce_thesis
    from simtune.jobs.run.job import run as run
    from simtune.jobs.transfer.job import transfer as transfer
    from simtune.jobs.tune.job import tune as tune
    from simtune.study.presets import preset as preset
    from simtune.study.reading import read_study as read_study
    from simtune.study.study import Study as Study
    from simtune_optimizer.cmaes import CMAES as CMAES
    from simtune_optimizer.config import CMAConfig as CMAConfig
    from simtune_optimizer.landscape.features import landscape_features as landscape_features

_MODULES = {
    "CMAES": "simtune_optimizer.cmaes",
    "CMAConfig": "simtune_optimizer.config",
    "JobError": "simtune.core.errors",
    "SimtuneError": "simtune.core.errors",
    "Study": "simtune.study.study",
    "StudyError": "simtune.core.errors",
    "bbob": "simtune.benchmarking.functions",
    "benchmark": "simtune.benchmarking.table",
    "check": "simtune.commands.check",
    "ert": "simtune.benchmarking.table",
    "fce": "simtune.benchmarking.table",
    "init": "simtune.commands.init",
    "landscape": "simtune.jobs.landscape.job",
    "landscape_features": "simtune_optimizer.landscape.features",
    "load": "simtune.jobs",
    "preset": "simtune.study.presets",
    "read_study": "simtune.study.reading",
    "report": "simtune.commands.report",
    "reproduce_paper": "simtune.jobs.reproduce.paper",
    "reproduce_thesis": "simtune.jobs.reproduce.thesis",
    "resume": "simtune.commands.resume",
    "run": "simtune.jobs.run.job",
    "status": "simtune.commands.status",
    "transfer": "simtune.jobs.transfer.job",
    "tune": "simtune.jobs.tune.job",
    "utility": "simtune.benchmarking.table",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'simtune' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
