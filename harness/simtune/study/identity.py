"""What makes two studies the same study, for a resume: their settings and their model's files."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from simtune.errors import StudyError
from simtune.study.section import Section
from simtune.study.study import Study

LITTER = (".*", "__pycache__", "slprj", "*.slxc", "*.autosave", "*.asv", "*.log", "logs/receipts")


def hash_files(files: list[Path]) -> dict[str, str]:
    """A digest of each file, by name and not by path, so that a project may move."""
    digests: dict[str, str] = {}
    for name, path in (entry for root in files for entry in walk_files(root)):
        try:
            with path.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256").hexdigest()
        except OSError as error:
            raise StudyError(f"Cannot read {path}: {error.strerror}") from error
        digests[name] = digests.get(name, "") + digest  # files of one name share an entry
    return digests


def walk_files(root: Path) -> Iterator[tuple[str, Path]]:
    if not root.is_dir():
        yield root.name, root
        return
    for path in sorted(root.iterdir()):
        if _is_model(path):
            yield from ((f"{root.name}/{name}", file) for name, file in walk_files(path))


def _is_model(path: Path) -> bool:
    """A model's folder often holds caches, the study and its results too, which keep changing."""
    if any(map(path.match, LITTER)):
        return False
    if path.is_dir():
        return not path.is_symlink() and not (path / "study.sqlite").exists()
    return path.is_file() and not (path.suffix == ".toml" and b"[simulator" in path.read_bytes())


def changed_files(stored: Mapping[str, str], current: Mapping[str, str]) -> list[str]:
    return [
        f"{name} "
        + ("is new" if name not in stored else "has changed" if name in current else "is gone")
        for name in sorted({*stored, *current})
        if stored.get(name) != current.get(name)
    ]


def changed_settings(stored: Study, current: Study, sections: Sequence[str]) -> list[str]:
    """The differences within `sections` that could change a result."""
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


def _compare(key: str, before: object, after: object) -> Iterator[str]:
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
    dumped = section.model_dump(exclude=set(section.OPERATIONAL))  # names a function object
    return {k: dumped[k] if callable(v) else v for k, v in section if k in dumped}


def _show(value: object) -> str:
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(_show, value))}]"
    if isinstance(value, Section):
        return repr(value.model_dump(mode="json", exclude_defaults=True))
    if isinstance(value, str | Path) and Path(value).is_absolute():
        return repr(Path(value).name)  # the content counts, and hash_files watches that
    return "not set" if value is None else repr(value)
