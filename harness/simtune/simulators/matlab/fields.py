"""The kinds of value that the settings of MATLAB, Octave and Simulink have."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, JsonValue

from simtune.core.settings import StudyPath
from simtune_bridge.matlab import names


def ending_in(*suffixes: str) -> AfterValidator:
    """Make a validator for files with one of these suffixes, whose code MATLAB can call by name."""

    def check(path: Path) -> Path:
        if path.suffix not in suffixes:
            raise ValueError(f"{path.name!r} must end in {' or '.join(suffixes)}")
        if path.suffix != ".mat":
            _identifier(path.stem)
        return path

    return AfterValidator(check)


def _identifier(text: str) -> str:
    if not names.is_identifier(text):
        raise ValueError(f"{text!r} is not a MATLAB name: a letter, then letters, digits or _")
    return text


def _place(text: str) -> str:
    names.parse(text)
    return text


def _sendable(value: JsonValue) -> JsonValue:
    """Refuse a value that MATLAB cannot hold, at any depth."""
    if value is None:
        raise ValueError("MATLAB has no value for None")
    if isinstance(value, dict):
        return {_identifier(key): _sendable(item) for key, item in value.items()}
    return [_sendable(item) for item in value] if isinstance(value, list) else value


Identifier = Annotated[str, AfterValidator(_identifier)]
Place = Annotated[str, AfterValidator(_place)]
Data = Annotated[JsonValue, AfterValidator(_sendable)]
MFile = Annotated[StudyPath, ending_in(".m")]
InitFile = Annotated[StudyPath, ending_in(".m", ".mat")]
