"""Finds a CMA-ES configuration by its name, or reads it from a tuned .json file."""

import dataclasses
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from simtune.errors import StudyError
from simtune_optimizer import presets
from simtune_optimizer.config import CMAConfig


def is_preset_file(name: str | Path) -> bool:
    return str(name).lower().endswith(".json")


def preset(
    name: str | Path, *, dimension: int = 30, seats: int = 30, iterations: int = 140
) -> CMAConfig:
    """A named configuration, or the one in a tuned .json. Only "auto" reads the three sizes."""
    try:
        if is_preset_file(name):
            return _read(Path(name))
        return presets.preset(str(name), dimension=dimension, seats=seats, iterations=iterations)
    except ValueError as error:
        raise StudyError(_cause(error)) from error


def resolve(
    config: CMAConfig | str | Path,
    *,
    dimension: int,
    seats: int,
    iterations: int,
    overrides: Mapping[str, Any] | None = None,
) -> CMAConfig:
    """A configuration or its name, with overrides applied, checked against a problem's sizes."""
    if not isinstance(config, CMAConfig):
        config = preset(config, dimension=dimension, seats=seats, iterations=iterations)
    try:
        config = dataclasses.replace(config, **overrides) if overrides else config
        config.check(dimension, seats, iterations)
    except ValueError as error:
        raise StudyError(_cause(error)) from error
    return config


def _read(path: Path) -> CMAConfig:
    try:
        return CMAConfig(**json.loads(path.read_bytes())["config"])
    except OSError as error:
        raise ValueError(f"cannot read the preset {path}: {error.strerror}") from error
    except (KeyError, TypeError) as error:
        raise ValueError(f'{path} is no preset: it needs a "config" object') from error
    except ValueError as error:
        raise ValueError(f"{path}: {_cause(error)}") from error


def _cause(error: ValueError) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    return "; ".join(
        ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")])
        for fault in error.errors()
    )
