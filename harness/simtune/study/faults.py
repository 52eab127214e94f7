"""Words pydantic's findings for the person who wrote the study file: place, key and cause."""

import re
import typing
from collections.abc import Iterator, Mapping, Sequence

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from simtune.core.errors import MAX_FAULTS_SHOWN
from simtune.core.settings import did_you_mean
from simtune.study.study import Study


def explain(
    error: ValidationError, name: str, text: str, overridden: set[str], rows: Mapping[str, str]
) -> list[str]:
    """Return one line for each fault in the file `name`, whose content is `text`.

    `overridden` are the keys that `--set` gave, and `rows` the places in a parameter table.
    """
    lines = []
    for number, fault in enumerate(error.errors()):
        if number == MAX_FAULTS_SHOWN:
            text = ""  # the rest are only counted, and finding their lines takes long
        keys = [str(key) for key in fault["loc"]]
        kind = keys.pop(1) if keys[:1] == ["simulator"] and len(keys) > 1 else None
        if fault["type"].startswith("union_tag"):
            keys.append("kind")
        dotted = ".".join(keys)
        present = keys[:-1] if fault["type"] == "missing" else keys
        row = rows.get(keys[1]) if keys[:1] == ["parameters"] and len(keys) > 1 else None
        place = "--set" if dotted in overridden else (row or place_of(present, name, text))
        lines.append(": ".join(filter(None, [place, dotted, _cause(fault, keys, kind)])))
    return lines


def place_of(keys: Sequence[str], name: str, text: str) -> str:
    """Name the file, and the line of these keys if it can be found."""
    line = _find_line(text, keys)
    return f"{name}, line {line}" if line else name


def _cause(fault: ErrorDetails, keys: Sequence[str], kind: str | None) -> str:
    details = fault.get("ctx", {})
    match fault["type"]:
        case "extra_forbidden" if len(keys) > 1 and keys[-1] in ("parameters", "seed", "report"):
            return "unknown key here; it belongs at the top of the file, above the first [section]"
        case "extra_forbidden" if len(keys) == 1 and (places := _places_of(keys[0])):
            return f"unknown key here; did you mean {' or '.join(places)}?"
        case "extra_forbidden":
            return f"unknown key; {did_you_mean(keys[-1], _keys_beside(keys, kind))}"
        case "missing" | "union_tag_not_found":
            return "missing"
        case "union_tag_invalid":
            kinds = re.findall(r"'(\w+)'", details["expected_tags"])
            return f"no simulator {details['tag']!r}; {did_you_mean(details['tag'], kinds)}"
        case "value_error":
            return str(details["error"])
        case "model_type" | "dict_type" | "model_attributes_type":
            return f"should be a table, like {{ key = value }}, not {fault['input']!r:.60}"
        case "tuple_type":
            return f"should be a list, like [a, b], not {fault['input']!r:.60}"
        case "too_long":
            return f"may have {details['max_length']:,} entries at most"
        case "too_short":
            return fault["msg"]
        case _:
            return f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r:.60}"


def _keys_beside(keys: Sequence[str], kind: str | None) -> list[str]:
    """List the keys allowed in the table that holds the last of `keys`."""
    table: type[BaseModel] = Study
    for key in keys[:-1]:
        if key in table.model_fields:  # otherwise it is a name that the user chose
            choices = list(tables_in(table.model_fields[key].annotation))
            table = next((choice for choice in choices if kind_of(choice) in (kind, None)), table)
    return list(table.model_fields)


def _places_of(key: str) -> list[str]:
    """List where a key that stands outside any section might belong."""
    return [f"{name}.{key}" for name in Study.model_fields if key in _own_keys(name)]


def _own_keys(section: str) -> list[str]:
    table = Study.model_fields[section].annotation
    return list(getattr(table, "model_fields", ()))


def tables_in(annotation: object) -> Iterator[type[BaseModel]]:
    """Yield each settings class that a type annotation mentions."""
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from tables_in(argument)


def kind_of(table: type[BaseModel]) -> str | None:
    """Return the `kind` of a simulator's settings class, or None for any other table."""
    field = table.model_fields.get("kind")
    return typing.get_args(field.annotation)[0] if field else None


def _find_line(text: str, keys: Sequence[str]) -> int | None:
    """Find the line of the deepest key that the file spells out; tomllib keeps no positions."""
    lines = [line.partition("#")[0] for line in text.splitlines()]
    found = None
    for key in keys:
        pattern = re.compile(rf"""(^|[\[{{,.])\s*["']?{re.escape(key)}["']?\s*[=\].]""")
        later = range(found or 0, len(lines))
        line = next((number for number in later if pattern.search(lines[number])), None)
        if line is None:
            break
        found = line
    return None if found is None else found + 1
