"""What a study's model consists of: its folder, the paths it names, and a function's values."""

import contextlib
import dataclasses
import hashlib
import sys
import tomllib
from pathlib import Path

from simtune.files.frozen_model import FrozenModel, describe, survey
from simtune.files.model_listing import ModelSources, logs_being_written, name_of
from simtune.simulators.base import SimulatorSettings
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
    calling_script = getattr(sys.modules["__main__"], "__file__", None)
    not_the_model = {
        results,
        study.warm_start,
        study.landscape.table,
        *study.optimizer.files(),
    }
    if calling_script:  # it has the study file's role
        not_the_model.add(Path(calling_script).resolve())
    if folders or named:
        not_the_model |= logs_being_written()
    return ModelSources(
        folder=simulator.home,
        paths=[*named, *folders],
        programs=programs,
        ignore=simulator.ignore,
        is_left_out=lambda path: path in not_the_model or _is_study_file(path),
    )


def _is_study_file(path: Path) -> bool:
    """Say whether this is a study, and not a TOML file of the model's own."""
    if path.suffix == ".toml" and path.is_file() and path.stat().st_size <= MAX_FILE_BYTES:
        with contextlib.suppress(ValueError):
            tables = tomllib.loads(path.read_text("utf-8-sig"))
            simulator = tables.get("simulator", {"kind": None} if "tuning" in tables else None)
            has_kind = isinstance(simulator, dict) and "kind" in simulator
            return has_kind and set(tables) <= set(Study.model_fields)
    return False
