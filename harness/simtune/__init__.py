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
    from simtune.errors import JobError as JobError
    from simtune.errors import SimtuneError as SimtuneError
    from simtune.errors import StudyError as StudyError
    from simtune.jobs.check import check as check
    from simtune.jobs.init import init as init
    from simtune.jobs.reopen import load as load
    from simtune.jobs.reopen import resume as resume
    from simtune.jobs.run import run as run
    from simtune.jobs.status import status as status
    from simtune.landscapes.job import landscape as landscape
    from simtune.presets import preset as preset
    from simtune.reporting.report import report as report
    from simtune.reproduce.paper import reproduce_paper as reproduce_paper
    from simtune.reproduce.thesis import reproduce_thesis as reproduce_thesis
    from simtune.study.reading import read_study as read_study
    from simtune.study.study import Study as Study
    from simtune.transfers.job import transfer as transfer
    from simtune.tuning.job import tune as tune
    from simtune_optimizer.cmaes import CMAES as CMAES
    from simtune_optimizer.config import CMAConfig as CMAConfig
    from simtune_optimizer.landscape.features import landscape_features as landscape_features

_MODULES = {
    "CMAES": "simtune_optimizer.cmaes",
    "CMAConfig": "simtune_optimizer.config",
    "JobError": "simtune.errors",
    "SimtuneError": "simtune.errors",
    "Study": "simtune.study.study",
    "StudyError": "simtune.errors",
    "bbob": "simtune.benchmarking.functions",
    "benchmark": "simtune.benchmarking.table",
    "check": "simtune.jobs.check",
    "ert": "simtune.benchmarking.table",
    "fce": "simtune.benchmarking.table",
    "init": "simtune.jobs.init",
    "landscape": "simtune.landscapes.job",
    "landscape_features": "simtune_optimizer.landscape.features",
    "load": "simtune.jobs.reopen",
    "preset": "simtune.presets",
    "read_study": "simtune.study.reading",
    "report": "simtune.reporting.report",
    "reproduce_paper": "simtune.reproduce.paper",
    "reproduce_thesis": "simtune.reproduce.thesis",
    "resume": "simtune.jobs.reopen",
    "run": "simtune.jobs.run",
    "status": "simtune.jobs.status",
    "utility": "simtune.benchmarking.table",
    "transfer": "simtune.transfers.job",
    "tune": "simtune.tuning.job",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'simtune' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return __all__
