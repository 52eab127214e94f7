"""What evaluations.csv, best.json and best.m say."""

import json
from collections.abc import Sequence
from pathlib import Path

from simtune.store.evaluations import Evaluation
from simtune.store.exports import replace_file
from simtune.store.matlab_script import matlab_script
from simtune.study.study import Study

FIXED_COLUMNS = ("id", "iteration", "role", "status", "objective", "seconds")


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
