"""Finds the files that a model uses from its own folder, by reading its code and running nothing.

A word that merely equals a file's name counts too: one file too many only makes a resume ask.
"""

import ast
import contextlib
import importlib.machinery
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

MATLAB_CODE = (".m", ".mdl", ".slx")
MATLAB_FILES = (*MATLAB_CODE, ".mat", ".sldd", ".p")  # which code names without their ending
SCRIPTS = (".m", ".py", ".sh", ".jl", ".r")
DATA = (
    *(".csv", ".tsv", ".txt", ".dat", ".xls", ".xlsx", ".parquet", ".h5", ".npy", ".npz", ".pkl"),
    *(".json", ".yaml", ".yml", ".ini", ".cfg", ".xml", ".mat", ".fmu", ".tir"),
)
READING = re.compile(r"read|load|import|fromtxt")
WRITING = re.compile(r"""write|save|dump|\.to_\w+\(|open\((.*[,=]\s*)?["'][wa][bt+]*["']""")


def with_neighbours(files: list[Path]) -> list[Path]:
    """These files, and those in or below their folders that they use, directly or not."""
    found = list(dict.fromkeys(files))
    homes = {file.parent for file in files if file.suffix.lower() in SCRIPTS + MATLAB_FILES}
    for file in found:  # grows as it is read
        used = set(_used_by(file, homes)) - set(found)
        found += sorted(path for path in used if path.name != "best.m")
    return found


def _used_by(file: Path, homes: set[Path]) -> Iterator[Path]:
    suffix = file.suffix.lower()
    text = _text_of(file) if suffix in SCRIPTS + MATLAB_CODE else ""
    words = set(re.findall(r"\w+", text))
    nearby = [path for home in {*homes, file.parent} for path in _files_in_reach(home, words)]
    if suffix in MATLAB_CODE:
        yield from (path for path in nearby if path.suffix in MATLAB_FILES and path.stem in words)
    if suffix == ".py":
        yield from _imported_by(file, homes)
    for path in (path for path in nearby if _lines_with(path.name, text)):
        kind = path.suffix.lower()
        if kind in SCRIPTS or (kind in DATA and not _is_written(path.name, text)):
            yield path


def _text_of(file: Path) -> str:
    content = b""
    with contextlib.suppress(OSError, zipfile.BadZipFile):  # reported when it is hashed or loaded
        content = file.read_bytes()
        if file.suffix == ".slx":
            with zipfile.ZipFile(file) as model:
                content = b" ".join(model.read(n) for n in model.namelist() if n.endswith(".xml"))
    return content.decode(errors="replace")


def _files_in_reach(folder: Path, words: set[str]) -> Iterator[Path]:
    """A folder's files, and those of private/ and of each folder, +package or @class named."""
    for path in folder.glob("*") if words else ():
        is_named = path.name.lstrip("+@") in words or path.name == "private"
        if path.is_file():
            yield path
        elif is_named and not path.is_symlink() and not (path / "study.sqlite").exists():
            yield from _files_in_reach(path, words)


def _is_written(name: str, text: str) -> bool:
    """Whether code seems to write this file, maybe through a variable. An output keeps changing."""
    lines = _lines_with(name, text)
    assigned = (re.match(r"\s*(\w+)\s*=", line) for line in lines if not READING.search(line))
    names = [name, *(match[1] for match in assigned if match)]
    return any(
        WRITING.search(line) or re.search(rf">\s*\S*{re.escape(each)}", line)  # a shell's way
        for each in names
        for line in _lines_with(each, text)
    )


def _lines_with(name: str, text: str) -> list[str]:
    if name not in text:
        return []
    whole = re.compile(rf"(?!\s*[#%]).*(?<![\w.-]){re.escape(name)}(?!\w)")
    return list(filter(whole.match, text.splitlines()))


def _imported_by(script: Path, homes: set[Path]) -> Iterator[Path]:
    nodes: list[ast.AST] = []
    with contextlib.suppress(OSError, SyntaxError, ValueError):  # reported when it is loaded
        nodes += ast.walk(ast.parse(script.read_bytes()))
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            package, level = getattr(node, "module", None) or "", getattr(node, "level", 0)
            for folder in script.parents[level - 1 : level] if level else homes:
                for alias in node.names:
                    yield from _module_files(folder, f"{package}.{alias.name}".strip("."))


def _module_files(folder: Path, dotted: str) -> Iterator[Path]:
    """Of a module and the packages above it, which need not have an __init__.py."""
    for part in dotted.split("."):
        names = [part + suffix for suffix in importlib.machinery.all_suffixes()]
        yield from filter(Path.is_file, (folder / name for name in [*names, f"{part}/__init__.py"]))
        folder /= part
