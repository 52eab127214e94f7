"""Turns a study file and its `--set` overrides into a `Study`."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from simtune.core.errors import StudyError, list_faults
from simtune.study.faults import explain, place_of
from simtune.study.parameter_table import ParameterTable, scan_parameter_table
from simtune.study.study import Study
from simtune.study.toml_file import read_toml

Document = dict[str, Any]
Overrides = Mapping[str, object]  # by dotted key, such as "pool.workers"


def read_study(source: str | Path | Study, overrides: Overrides | None = None) -> Study:
    """Read a study file, or take a `Study`, and apply overrides such as {"pool.workers": 2}."""
    if isinstance(source, Study):
        if not overrides:
            return _with_valid_optimizer(source, "the study", "")
        # The simulator is copied field by field, since a dump turns a function into its name.
        document = source.model_dump() | {"simulator": dict(source.simulator or {}) or None}
        return _Reader("the study", "", Path.cwd()).read(document, overrides)
    path = Path(source)
    document, text = read_toml(path)
    return _Reader(str(path), text, path.parent).read(document, overrides or {})


def parse_overrides(assignments: list[str]) -> dict[str, object]:
    """Read `--set a.b=value`. A value is TOML where it can be, and plain text otherwise."""
    overrides: dict[str, object] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise StudyError(f"--set {assignment}: write it like --set pool.workers=2")
        try:
            overrides[key] = tomllib.loads(f"value = {text}")["value"]
        except (ValueError, RecursionError):
            overrides[key] = text
    return overrides


class _Reader:
    """Validates one study. `name` and `text` place its faults; its paths start from `folder`."""

    def __init__(self, name: str, text: str, folder: Path) -> None:
        self.name, self.text, self.folder = name, text, folder
        self.table = ParameterTable({}, {}, [])

    def read(self, document: Document, overrides: Overrides) -> Study:
        table = overrides.get("parameters", document.get("parameters"))
        if isinstance(table, str | Path):  # read here, so that its rows can be overridden too
            path = os.path.expanduser(str(table).replace("\\", "/"))  # noqa: PTH111 (never raises)
            self.table = scan_parameter_table(self.folder / path)
            document["parameters"] = self.table.entries
            overrides = {key: value for key, value in overrides.items() if key != "parameters"}
        kind = overrides.get("simulator.kind")
        simulator = document.get("simulator")
        if (
            kind in ("mock", "bbob")
            and isinstance(simulator, dict)
            and simulator.get("kind") != kind
        ):
            document = self._swap_simulator(document, str(kind))
        for key, value in overrides.items():
            _assign(document, key, value)
        return _with_valid_optimizer(self._validate(document, overrides), self.name, self.text)

    def _swap_simulator(self, document: Document, kind: str) -> Document:
        """Put a stand-in in the simulator's place, over the same parameters and outputs."""
        real = self._validate(document, {})
        stand_in: Document = {"kind": kind}
        if real.simulator:
            stand_in |= real.simulator.model_dump(include={"folder", "seed_input", "noisy"})
            stand_in["replaces"] = real.simulator.kind
        if kind == "mock" and real.simulator:
            declared = getattr(real.simulator, "outputs", ())
            stand_in["outputs"] = [*real.simulator.own_outputs(), *declared]
        return {
            **document,
            **real.model_dump(include={"parameters", "scenarios"}),
            "simulator": stand_in,
            "objective": real.objective.model_dump() | {"output": real.output},
        }

    def _validate(self, document: Document, overrides: Overrides) -> Study:
        try:
            context = {"folder": self.folder.absolute(), "has_study_file": bool(self.text)}
            study = Study.model_validate(document, context=context)
        except ValidationError as error:
            faults = explain(error, self.name, self.text, set(overrides), self.table.places)
            raise StudyError(list_faults(self.table.faults + faults)) from None
        if self.table.faults:
            raise StudyError(list_faults(self.table.faults))
        return study


def _with_valid_optimizer(study: Study, name: str, text: str) -> Study:
    """Check the CMA-ES settings, which needs the parameters and seats, and return the study."""
    try:
        if study.parameters:
            study.config()
    except StudyError as error:
        raise StudyError(f"{place_of(['optimizer'], name, text)}: optimizer: {error}") from None
    return study


def _assign(document: Document, key: str, value: object) -> None:
    """Set a dotted key in the document, and make the tables that lead to it."""
    *tables, last = key.split(".")
    if tables[:1] == ["parameters"] and len(tables) > 2:
        tables = ["parameters", ".".join(tables[1:])]  # a name may hold dots, like ctrl.kp
    for table in tables:
        if document.get(table) is None:
            document[table] = {}
        document = document[table]
        if not isinstance(document, dict):
            raise StudyError(f"--set {key}: {table} is not a table in the study file")
    document[last] = value
