"""Compares two studies' settings, to decide whether one may go on with the other's results."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from simtune.core.errors import StudyError
from simtune.core.settings import Section
from simtune.study.study import Study


def changed_settings(stored: Study, current: Study, sections: Sequence[str]) -> list[str]:
    """Describe the differences within `sections` that could change a result."""
    changes = [
        change
        for name in sections
        for change in _compare(name, getattr(stored, name), getattr(current, name))
    ]
    return changes or [
        f"the {name} are in another order"
        for name in ("parameters", "scenarios")
        if name in sections and list(getattr(stored, name)) != list(getattr(current, name))
    ]


def refuse_stand_in(study: Study, place: str, stand_in: str | None) -> None:
    """Refuse old results that the mock or a surrogate gave, unless this study uses one too."""
    if stand_in and not study.stand_in:
        raise StudyError(f"{place} holds results of {stand_in}, not of a real model.")


def _compare(key: str, before: object, after: object) -> Iterator[str]:
    """Describe each difference between two values of the setting `key`, at any depth."""
    if isinstance(before, Section) and isinstance(after, Section):
        if type(before) is not type(after):
            before, after = {"kind": dict(before)["kind"]}, {"kind": dict(after)["kind"]}
        else:
            old, new = _settings(before), _settings(after)
            for name in after.GROWABLE:
                is_set = None not in (old[name], new[name])  # else it is compared like any other
                if is_set and new.pop(name) < old.pop(name):
                    yield f"{key}.{name} was {getattr(before, name)} and may only grow"
            before, after = old, new
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from _compare(f"{key}.{name}", before.get(name), after.get(name))
    elif before != after and _show(before) != _show(after):
        yield f"{key} was {_show(before)} and is now {_show(after)}"


def _settings(section: Section) -> dict[str, Any]:
    """Return those settings of a section that can change a result."""
    dumped = section.model_dump(exclude=set(section.OPERATIONAL))  # names a function object
    return {
        key: dumped[key] if callable(value) else value for key, value in section if key in dumped
    }


def _show(value: object) -> str:
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_show, value))}]"
    if isinstance(value, Section):
        return repr(value.model_dump(mode="json", exclude_defaults=True))
    if isinstance(value, str | Path) and Path(value).is_absolute():
        return repr(Path(value).name)  # the frozen model watches what is in it
    return "not set" if value is None else repr(value)
