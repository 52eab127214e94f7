"""Reads `parameters = "table.csv"`: one row a parameter, with the keys of `[parameters]`."""

import csv
from pathlib import Path


def read_parameter_table(path: Path) -> dict[str, dict[str, str]]:
    try:
        text = path.read_text(encoding="utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise ValueError(f"cannot read {path}: {error}") from error
    table: dict[str, dict[str, str]] = {}
    rows = csv.DictReader(text.splitlines(), restkey="(beyond the header)")
    for row in rows:
        name = row.pop("name", None)
        if not name:
            raise ValueError(f"{path}, line {rows.line_num}: nothing in the 'name' column")
        if name in table:
            raise ValueError(f"{path}, line {rows.line_num}: {name!r} appears twice")
        table[name] = {key: cell for key, cell in row.items() if cell}
    return table
