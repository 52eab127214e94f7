"""The files derived from the store. Each is replaced whole, so a reader never sees half of one."""

import csv
import io
import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from simtune.store.evaluations import Evaluation
from simtune.study.study import Study

DERIVED_FILES = (
    *("evaluations.csv", "best.json", "best.m", "front.csv", "report.html"),
    *("ranking.csv", "distances.csv", "features.csv"),
)

FIXED_COLUMNS = ("id", "iteration", "role", "status", "objective", "seconds")
MATLAB_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,62}")
MATLAB_KEYWORD = re.compile(
    "break|case|catch|classdef|continue|else|elseif|end|for|function|global|if|otherwise|parfor"
    "|persistent|return|spmd|switch|try|while"
)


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


def write_best(folder: Path, best: Evaluation, baseline: Evaluation) -> None:
    document = {
        "parameters": best.parameters,
        "objective": best.objective,
        "baseline": baseline.objective,
        "id": best.id,
        "iteration": best.iteration,
    }
    replace_file(folder / "best.json", json.dumps(document, indent=2) + "\n")
    replace_file(folder / "best.m", matlab_script(best, baseline))


def matlab_script(best: Evaluation, baseline: Evaluation) -> str:
    """A script that assigns the values. A name that MATLAB cannot assign stays in a comment."""
    lines = [
        f"% The best calibration that simtune has found: evaluation {best.id}.",
        f"% Objective {best.objective!r}, against {baseline.objective!r} for the baseline.",
    ]
    for name, value in best.parameters.items():
        parts = name.split(".")
        if all(MATLAB_NAME.fullmatch(p) and not MATLAB_KEYWORD.fullmatch(p) for p in parts):
            lines.append(f"{name} = {value!r};")
        else:
            lines.append(f"% Not a MATLAB name, so set it by hand: {json.dumps(name)} = {value!r}")
    return "\n".join(lines) + "\n"
