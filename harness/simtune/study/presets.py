"""Finds a CMA-ES configuration by its name, or reads it from a tuned .json file."""

import dataclasses
import functools
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from simtune.core.errors import StudyError
from simtune_optimizer import presets
from simtune_optimizer.config import CMAConfig

log = logging.getLogger(__name__)


def is_preset_file(name: str | Path) -> bool:
    """Say whether a preset is given as a .json file, and not by name."""
    return str(name).lower().endswith(".json")


def preset(
    name: str | Path,
    *,
    dimension: int = 30,
    seats: int = 30,
    iterations: int = 140,
    has_start: bool = False,
) -> CMAConfig:
    """Return a named configuration, or the one in a tuned .json.

    Only "auto" reads the other arguments.

    `has_start` says that the search begins at a given point, as a study does.
    """
    try:
        if is_preset_file(name):
            return _read(Path(name))[0]
        return presets.preset(
            str(name), dimension=dimension, seats=seats, iterations=iterations, has_start=has_start
        )
    except ValueError as error:
        raise StudyError(_cause(error)) from error


def resolve(
    config: CMAConfig | str | Path,
    *,
    dimension: int,
    seats: int,
    iterations: int,
    has_start: bool = False,
    overrides: Mapping[str, Any] | None = None,
) -> CMAConfig:
    """Look up a configuration if it is a name, apply overrides, and check it against the sizes."""
    if not isinstance(config, CMAConfig):
        name, sizes = config, {"dimension": dimension, "seats": seats, "iterations": iterations}
        config = preset(name, **sizes, has_start=has_start)
        if is_preset_file(name):
            _compare_sizes(Path(name), sizes)
    try:
        config = dataclasses.replace(config, **overrides) if overrides else config
        config.check(dimension, seats, iterations)
    except ValueError as error:
        raise StudyError(_cause(error)) from error
    return config


def _compare_sizes(path: Path, sizes: Mapping[str, int]) -> None:
    """Warn if a preset file was tuned for other sizes than these."""
    tuned_for = _read(path)[1]
    differences = [
        f"{name} = {tuned_for[name]}, not {size}"
        for name, size in sizes.items()
        if tuned_for.get(name, size) != size
    ]
    if differences:
        _warn_once(
            f"{path} was tuned for {'; '.join(differences)}. "
            "Away from its own sizes a tuned preset can do worse than the default."
        )


@functools.cache
def _warn_once(message: str) -> None:
    """Log a warning only the first time, since a job reads its study several times."""
    log.warning("%s", message)


def _read(path: Path) -> tuple[CMAConfig, dict[str, Any]]:
    """Read the configuration, and the sizes that it was tuned for if the file records them."""
    try:
        document = json.loads(path.read_bytes())
        return CMAConfig(**document["config"]), dict(document.get("tuned_for", {}))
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
