"""What a study's model consists of: its folder, the paths it names, and a function's values."""

import contextlib
import dataclasses
import hashlib
import os
import sys
import tomllib
from pathlib import Path

from simtune.files.frozen_model import FrozenModel, describe, survey
from simtune.files.model_listing import (
    ModelSources,
    is_ignored,
    logs_being_written,
    name_of,
    path_of,
)
from simtune.simulators.base import SimulatorSettings
from simtune.simulators.python.imports import imported_by
from simtune.study.study import Study
from simtune.study.toml_file import MAX_FILE_BYTES

NAMED_FILES = "the study's choice of files"


def survey_model(study: Study, results: Path, *, with_files: bool = True) -> FrozenModel:
    """Record the study's model as it is now. `results` is the job's folder, which is left out."""
    simulator = study.require_simulator()
    model = survey(_sources(study, simulator, results.resolve())) if with_files else FrozenModel()
    values = simulator.model_values()
    if named := [name_of(path, simulator.home) for path in simulator.files()]:
        # Both of two scripts may lie in the folder, so its files alone miss a switch between them.
        values[NAMED_FILES] = hashlib.sha256(ascii(named).encode()).hexdigest()
    return dataclasses.replace(model, values=values)


def with_inputs(model: FrozenModel, inputs: list[Path]) -> FrozenModel:
    """Add files that the job reads for itself, such as a preset."""
    digests = {path.name: str(describe(path, "copied").digest) for path in inputs}
    return dataclasses.replace(model, values=model.values | digests)


def _sources(study: Study, simulator: SimulatorSettings, results: Path) -> ModelSources:
    folders = [file.parent for file in simulator.scripts()]
    if simulator.folder and not simulator.IS_BUILT_IN:
        folders.insert(0, simulator.folder)
    programs = simulator.programs()
    named = [path for path in [*simulator.files(), *simulator.depends_on] if path not in programs]
    left_out = {study.warm_start, study.landscape.table, *study.optimizer.files()}
    if folders or named:
        left_out |= logs_being_written()
    main = getattr(sys.modules["__main__"], "__file__", None)
    calling_script = Path(main).resolve() if main else None  # it has the study file's role
    return ModelSources(
        folder=simulator.home,
        paths=[
            *named,
            *_imported(simulator),
            *_files_in_scenarios(study, simulator.home),
            *folders,
        ],
        programs=programs,
        ignore=simulator.ignore,
        results=results,
        left_out={path for path in left_out if path},
        is_unwatched=lambda path: path == calling_script or _is_study_file(path),
    )


def _imported(simulator: SimulatorSettings) -> list[Path]:
    """List the user's modules that the model's Python scripts import, wherever they lie."""
    scripts = (script for script in simulator.scripts() if script.suffix == ".py")
    return [
        path
        for script in scripts
        for path in imported_by(script)
        if not is_ignored(name_of(path, simulator.home), simulator.ignore)
    ]


def _files_in_scenarios(study: Study, home: Path) -> list[Path]:
    """List the files that scenarios give to the model by name, such as a road's profile."""
    inputs = (value for each in study.scenarios.values() for value in each.inputs.values())
    paths = (path_of(value, home) for value in inputs if isinstance(value, str))
    return list(filter(os.path.isfile, paths))


def _is_study_file(path: Path) -> bool:
    """Say whether this is a study, and not a TOML file of the model's own."""
    if path.suffix == ".toml" and path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
        with contextlib.suppress(ValueError):
            tables = tomllib.loads(path.read_text("utf-8-sig"))
            simulator = tables.get("simulator", {"kind": None} if "tuning" in tables else None)
            has_kind = isinstance(simulator, dict) and "kind" in simulator
            return has_kind and set(tables) <= set(Study.model_fields)
    return False
