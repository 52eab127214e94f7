"""Reads a study file's TOML, and explains the slips that Windows and German habits lead to."""

import re
import tomllib
from pathlib import Path
from typing import Any

from simtune.core.errors import StudyError

MAX_FILE_BYTES = 1_000_000

_BACKSLASH_ADVICE = "write a path with / in place of \\"
_SLIPS = {
    r"\\": _BACKSLASH_ADVICE,
    r"[“”„‘’]": 'use plain quotes: "',
    r"[\u00a0\u202f\u200b]": "it holds an invisible character; type the line again",
    r"=\s*[-+]?\d+,\d": "write a decimal point, like 0.5",
    r"=\s*[-+]?(\.\d|\d+\.(?!\d))": "a number needs digits on both sides of its point, like 0.5",
    r"=\s*(True|TRUE|False|FALSE)\b": "write true or false in lower case",
    r"^\s*[^\"'=]*[^\x00-\x7f][^\"'=]*=": "put a name with accents or symbols in quotes",
    r"=\s*(?!true|false|nan|inf)([A-Za-z]|[\d.]+ ?(ms|s|min|h|d)\b)": "put text in quotes",
}
# Valid TOML, but "data\table.csv" holds a tab, and "models\brake.m" a backspace.
_PATH_WITH_ESCAPE = re.compile(r'"[\w .:/-]+(\\[bfnrt][\w .-]*)+\.[A-Za-z]\w{0,3}(:\w+)?"')


def read_toml(path: Path) -> tuple[dict[str, Any], str]:
    """Read a study file, and return its parsed content and its text."""
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx"):
        raise StudyError(f'{path} is a table; name it in a study file: parameters = "{path.name}"')
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise StudyError(f"{path}: a study file may hold {MAX_FILE_BYTES / 1e6:g} MB at most")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise StudyError(f"{path}: cannot read the study file: {error.strerror}") from error
    except UnicodeError as error:
        raise StudyError(f"{path}: not UTF-8 text; save it again as UTF-8") from error
    lines = text.split("\n")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise StudyError(f"{path}: not valid TOML: {error}{_advice(error, lines)}") from error
    for number, line in enumerate(lines, 1):
        if "\\" in line and (found := _PATH_WITH_ESCAPE.search(line.partition("#")[0][:500])):
            raise StudyError(f"{path}, line {number}: {found[0]}: {_BACKSLASH_ADVICE}")
    return document, text


def _advice(error: Exception, lines: list[str]) -> str:
    """Quote the line of a TOML error, with advice if it shows a known slip."""
    place = re.search(r"at line (\d+), column \d+\)$", str(error))
    line = lines[int(place[1]) - 1 if place else -1].strip()[:200]
    code = line.partition("#")[0]
    advice = next((text for slip, text in _SLIPS.items() if re.search(slip, code)), "")
    return "".join(f"\n  {part}" for part in (line, advice) if part)
