"""Finds the files that a MATLAB model uses from its own folder, without starting MATLAB."""

import contextlib
import re
import zipfile
from pathlib import Path

CODE = (".m", ".mdl", ".slx")
DATA = (".mat", ".sldd", ".p")


def with_neighbours(files: list[Path]) -> list[Path]:
    """These files, and those beside them that they name, directly or not.

    A word that merely equals a file's name counts too: one file too many only makes a resume ask.
    """
    beside = sorted({path for file in files for path in file.parent.glob("*.*")})
    unnamed = [
        p for p in beside if p.suffix in CODE + DATA and p not in files and p.name != "best.m"
    ]
    found = list(files)
    for file in found:  # grows as it is read
        words = _words_in(file) if file.suffix in CODE else set()
        found += [path for path in unnamed if path.stem.encode() in words]
        unnamed = [path for path in unnamed if path not in found]
    return found


def _words_in(file: Path) -> set[bytes]:
    text = b""
    with contextlib.suppress(OSError, zipfile.BadZipFile):  # reported when it is hashed or loaded
        text = file.read_bytes()
        if file.suffix == ".slx":
            with zipfile.ZipFile(file) as model:
                text = b" ".join(model.read(n) for n in model.namelist() if n.endswith(".xml"))
    return set(re.findall(rb"\w+", text))
