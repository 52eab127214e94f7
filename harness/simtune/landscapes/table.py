"""Samples that exist already, from a CSV file: plain columns, or an evaluations.csv."""

import csv
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from simtune.errors import StudyError
from simtune.jobs.job import Job
from simtune.pool.pool import Attempt
from simtune.store.evaluations import EvaluationLog
from simtune.study.landscape_settings import MAX_SAMPLES
from simtune.study.study import Study


@dataclass(frozen=True)
class Row:
    parameters: dict[str, float]
    objective: float  # not finite if the simulation failed
    is_baseline: bool


def read_table(path: Path, study: Study) -> list[Row]:
    header, lines = _read_cells(path)
    columns = {name: _column(path, header, [f"x.{name}", name]) for name in study.parameters}
    outputs = [f"y.{study.output}", study.output] if study.output else []
    objective = _column(path, header, [*outputs, "objective"])
    rows = []
    for line, cells in lines:
        place = f"{path}, line {line}"
        if len(cells) != len(header):
            raise StudyError(f"{place}: {len(cells)} cells under a header of {len(header)}")
        cell = dict(zip(header, cells, strict=True))
        values = {name: _number(place, column, cell[column]) for name, column in columns.items()}
        for name, p in study.parameters.items():
            if not p.lower <= values[name] <= p.upper:
                raise StudyError(
                    f"{place}: {name} is {cell[columns[name]]!r}, "
                    f"not within [{p.lower!r}, {p.upper!r}]"
                )
        value = _number(place, objective, cell[objective])
        rows.append(Row(values, value, is_baseline=cell.get("role") == "baseline"))
    if len(rows) > MAX_SAMPLES + 1:  # one more for a baseline
        raise StudyError(f"{path} has {len(rows):,} rows, and the limit is {MAX_SAMPLES:,}.")
    return rows


def store_table(job: Job, rows: Sequence[Row]) -> None:
    evaluations = EvaluationLog(job.database)
    if evaluations.latest_iteration() is not None:
        return
    with job.database.transaction():
        for key, row in enumerate(rows):  # ids count from 0 in the same way
            if row.is_baseline:
                evaluations.add_points(0, "baseline", [row.parameters])
            else:
                evaluations.add_points(1, "sample", [row.parameters])
            measured = {"objective": row.objective, "outputs": {}}
            attempt = (
                Attempt(key, "ok", measured, "", 0.0, None)
                if math.isfinite(row.objective)
                else Attempt(key, "error", None, "the table has no value for it", 0.0, None)
            )
            evaluations.add_attempts([attempt])


def _read_cells(path: Path) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The header, and the other rows with their line numbers."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as stream:
            reader = csv.reader(stream)
            header = [name.strip() for name in next(reader, [])]
            return header, [(reader.line_num, cells) for cells in reader if cells]
    except OSError as error:
        raise StudyError(f"Cannot read {path}: {error.strerror}") from error
    except (UnicodeError, csv.Error) as error:
        raise StudyError(f"{path} is not a CSV file in UTF-8: {error}") from error


def _column(path: Path, header: Sequence[str], names: Sequence[str]) -> str:
    """The first of these names that heads a column."""
    name = next((name for name in names if name in header), None)
    if name is None:
        raise StudyError(
            f"{path} has no column {' or '.join(map(repr, names))}. "
            f"Its columns are {', '.join(map(repr, header)) or 'missing'}."
        )
    if header.count(name) > 1:
        raise StudyError(f"{path} has more than one column {name!r}.")
    return name


def _number(place: str, column: str, text: str) -> float:
    try:
        return float(text.strip() or "nan")
    except ValueError:
        raise StudyError(f"{place}: {column} is {text!r}, which is not a number") from None
