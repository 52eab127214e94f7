"""Brings a store of any released format up to the present one.

To change the format: edit `schema.py` or a stored record, raise `FORMAT_VERSION`, add a step to
`STEPS`, and run `tests/harness/store/folders/make.py`. INSERTs go by position, so a new column
comes last, and its table's module needs it too. A step spells out its own SQL and JSON, so that it
still works when the rest of the code has moved on.
"""

import ast
import io
import json
from typing import Any

from simtune.store.database import Database


def migrate(database: Database, version: int) -> None:
    """Apply every step after this format version, all in one transaction."""
    with database.transaction(), database.decoding(f"format {version}"):
        for target in sorted(step for step in STEPS if step > version):
            STEPS[target](database)
            database.execute(f"PRAGMA user_version = {target}")


def _to_format_2(database: Database) -> None:
    """Free the store of CMA-ES's own figures, and give stop rules and validations new records."""
    database.execute("ALTER TABLE iterations RENAME TO iterations_1")
    database.execute(
        """CREATE TABLE iterations (
        run INTEGER NOT NULL,
        iteration INTEGER NOT NULL,
        violation REAL,
        objective REAL,
        diagnostics TEXT NOT NULL,
        PRIMARY KEY (run, iteration)
    )"""
    )
    rows = database.execute(
        "SELECT run, iteration, violation, objective, sigma, repairs, restarts FROM iterations_1"
    )
    for *kept, sigma, repairs, restarts in rows:
        diagnostics = json.dumps({"sigma": sigma, "repairs": repairs, "restarts": restarts})
        database.execute("INSERT INTO iterations VALUES (?, ?, ?, ?, ?)", [*kept, diagnostics])
    database.execute("DROP TABLE iterations_1")

    for key, text in database.execute("SELECT key, value FROM meta"):
        name, _, run = key.partition(" ")
        if name == "search":
            value = _search_in_format_2(database, int(run), json.loads(text))
        elif name == "validation":
            value = _validation_in_format_2(json.loads(text))
        else:
            continue
        database.execute("REPLACE INTO meta VALUES (?, ?)", [key, json.dumps(value)])


def _search_in_format_2(database: Database, run: int, search: dict[str, Any]) -> dict[str, Any]:
    """Give the batch's candidates ids, and move what is the optimiser's own into its arrays."""
    import numpy as np

    found = database.execute("SELECT npy FROM arrays WHERE run = ? AND name = 'evaluations'", [run])
    told = int(np.load(io.BytesIO(found[0][0]))) if found else 0
    waiting = len(search["asked"]) if search["phase"] == "search" else 0
    for name, value in {"resolution": search.pop("resolution"), "handed_out": waiting}.items():
        npy = io.BytesIO()
        np.save(npy, np.array(value))
        database.execute("REPLACE INTO arrays VALUES (?, ?, ?)", [run, name, npy.getvalue()])
    rules = None
    if search["stopped_under"]:
        iterations, keep_going, stop = ast.literal_eval(search["stopped_under"])
        rules = {"iterations": iterations, "keep_going": keep_going, "stop": json.loads(stop)}
    return search | {"candidate_ids": list(range(told, told + waiting)), "stopped_under": rules}


def _validation_in_format_2(validation: dict[str, Any]) -> dict[str, Any]:
    """Rename the confirmed point. Seeds mattered if the two stages' results differ at all."""
    selected = [(each["objective"], each["outputs"]) for each in validation["selection"]]
    candidate = validation.pop("challenger")
    confirmed = [
        (each["objective"], each["outputs"]) for each in (candidate, validation["baseline"])
    ]
    seeds_matter = any(result not in selected for result in confirmed)
    return validation | {"choice": candidate, "seeds_matter": seeds_matter}


STEPS = {2: _to_format_2}  # by the format that each leads to
