"""Writes runs in IOHprofiler's format: a JSON index, and a text file of each run's improvements.

As with ioh's own logger, a folder holds one algorithm, and takes its name.
"""

import json
import re
from importlib.metadata import version
from pathlib import Path

import numpy as np

from simtune.benchmarking.references import Reference
from simtune.core.errors import StudyError
from simtune_optimizer.batch import BatchResult


def prepare(folder: Path, reference: Reference) -> Path:
    """Create the folder, and return the path of the index file to write.

    Call this before the runs, so that none is wasted on a folder that cannot take them.
    """
    name = re.sub(r"[^A-Za-z0-9]", "", reference.name)
    index_file = folder / f"IOHprofiler_f{reference.number}_{name}_DIM{reference.dimension}.json"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise StudyError(f"cannot export to {folder}: {error.strerror}") from error
    if index_file.exists():
        raise StudyError(f"{index_file} exists already: export to another folder")
    return index_file


def write(
    index_file: Path, reference: Reference, info: str, instances: list[int], result: BatchResult
) -> None:
    """Write the index file, and the data file beside it. `instances` has each run's instance."""
    assert result.history is not None
    starts = np.searchsorted(result.history["run"], range(1, len(instances)))
    data_file = index_file.with_suffix(".dat")
    runs = []
    with data_file.open("w") as data:
        for run, improvements in enumerate(np.split(result.history, starts)):
            used = int(result.evaluations[run])
            best = float(result.best_value[run])
            # Readers find a run's start by evaluation 1, even if that gave no value.
            rows = {1: np.inf} | dict(improvements[["evaluation", "value"]].tolist())
            found = {"evals": max(rows), "y": best, "x": result.best_x[run].tolist()}
            runs.append({"instance": instances[run], "evals": used, "best": found})
            data.write("evaluations raw_y\n")
            rows[used] = best
            data.writelines(f"{count} {y!r}\n" for count, y in rows.items())
    index = {
        "version": version("ioh"),
        "suite": "unknown_suite",
        "function_id": reference.number,
        "function_name": reference.name,
        "maximization": False,
        "algorithm": {"name": index_file.resolve().parent.name, "info": info},
        "attributes": ["evaluations", "raw_y"],
        "scenarios": [{"dimension": reference.dimension, "path": data_file.name, "runs": runs}],
    }
    index_file.write_text(json.dumps(index))
