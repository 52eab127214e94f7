"""The files derived from the store. Each is replaced whole, so a reader never sees half of one."""

import csv
import io
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from simtune.store.evaluations import Evaluation
from simtune.store.matlab_script import matlab_script
from simtune.study.study import Study

DERIVED_FILES = (
    *("evaluations.csv", "best.json", "best.m", "front.csv", "report.html"),
    *("ranking.csv", "distances.csv", "features.csv"),
)

FIXED_COLUMNS = ("id", "iteration", "role", "status", "objective", "seconds")


def replace_file(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    with draft.open("w", encoding="utf-8", newline="") as stream:
        stream.write(text)
        stream.flush()
        os.fsync(stream.fileno())
    draft.replace(path)


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()


def evaluation_table(
    study: Study, evaluations: Sequence[Evaluation]
) -> tuple[list[str], list[list[object]]]:
    """The header and rows. The prefixes also keep a spreadsheet from running a name."""
    outputs = list(dict.fromkeys(name for e in evaluations for name in e.outputs))
    fixed = ["run", *FIXED_COLUMNS] if any(e.run for e in evaluations) else FIXED_COLUMNS
    header = [*fixed, *(f"x.{n}" for n in study.parameters), *(f"y.{n}" for n in outputs)]
    rows = [
        [
            *(getattr(evaluation, column) for column in fixed),
            *map(evaluation.parameters.get, study.parameters),
            *map(evaluation.outputs.get, outputs),
        ]
        for evaluation in evaluations
    ]
    return header, rows


def write_best(folder: Path, study: Study, best: Evaluation, baseline: Evaluation) -> None:
    document = {
        "parameters": best.parameters,
        "objective": best.objective,
        "baseline": baseline.objective,
        "id": best.id,
        "iteration": best.iteration,
    }
    replace_file(folder / "best.json", json.dumps(document, indent=2) + "\n")
    replace_file(folder / "best.m", matlab_script(study, best, baseline))
