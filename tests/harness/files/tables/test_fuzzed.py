"""Whatever a file holds, a reader gives the right values or a `StudyError`."""

import contextlib
import csv
import io
import math
import os
from pathlib import Path

import openpyxl
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import simtune
from simtune.files.writing import csv_text
from simtune.study.parameter_table import read_parameter_table
from simtune.study.parameters import Parameter
from simtune.study.reading import parse_overrides
from simtune.study.result_table import read_results
from tests.harness.files.tables.test_parameter_tables import BY_HAND, CLEAN, ROWS
from tests.harness.studies import STUDY

fuzz = settings(
    derandomize=True,
    max_examples=int(os.environ.get("SIMTUNE_FUZZ", "100")),
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
PIECES = [*"\"',;\t\n\r#.-=[]{}\\~\0%ä", "1e999", "nan", "9" * 400, "name", "true", '"~x/y.py:f"']
edits = st.lists(
    st.tuples(
        st.integers(0, 9999),
        st.integers(0, 6),
        st.sampled_from(PIECES).map(str.encode) | st.binary(max_size=4),
    ),
    max_size=5,
)


def edited(data, changes):
    for place, length, piece in changes:
        place %= len(data) + 1
        data = data[:place] + piece + data[place + length :]
    return data


def workbook():
    book, data = openpyxl.Workbook(), io.BytesIO()
    for row in ROWS:
        book.active.append(row)
    book.save(data)
    return data.getvalue()


SAMPLES = [CLEAN.encode(), CLEAN.encode("utf-16"), BY_HAND.encode("cp1252"), workbook()]


@fuzz
@given(st.integers(0, len(SAMPLES) - 1), edits)
def test_a_damaged_table_is_read_or_refused(sample, changes):
    Path("t.csv").write_bytes(edited(SAMPLES[sample], changes))
    Path("study.toml").write_text('parameters = "t.csv"')
    with contextlib.suppress(simtune.StudyError):
        parameters = simtune.read_study("study.toml").parameters
        assert parameters and all(p.lower <= p.baseline <= p.upper for p in parameters.values())
    with contextlib.suppress(simtune.StudyError):
        wanted = {"lower": Parameter(lower=0, upper=1)}
        rows = read_results(Path("t.csv"), wanted, {"f": ["upper"]}, ["name"], 99)
        assert all(math.isfinite(row.parameters["lower"]) for row in rows)


KEYS = ["parameters", "parameters.a", "parameters.a.step", "simulator", "simulator.kind", "seed.x"]
KEYS += ["simulator.function", "optimizer.preset", "optimizer.sigma0", "landscape.table", "pool"]


@fuzz
@given(
    edits,
    st.lists(st.tuples(st.sampled_from(KEYS), st.sampled_from([*PIECES, "mock"])), max_size=2),
)
def test_a_damaged_study_is_read_or_refused(changes, assignments):
    Path("study.toml").write_bytes(edited(STUDY.encode(), changes))
    with contextlib.suppress(simtune.StudyError):
        study = simtune.read_study("study.toml", parse_overrides(list(map("=".join, assignments))))
        assert simtune.Study.model_validate(study.model_dump()) == study


@fuzz
@given(
    st.lists(st.integers(-(10**7), 10**7) | st.integers(-9999, 9999), min_size=1, max_size=4),
    st.sampled_from([0, 1, 3, 4]),
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from([(".", ""), (",", ""), (".", ","), (",", "."), (",", "\u202f"), (".", "'")]),
)
def test_a_number_is_never_misread(digits, places, separator, marks):
    point, group = marks
    if {separator, group} in ({",", "."}, {";", ","}):
        group = ""  # no spreadsheet pairs this separator with that way of writing
    values = [number / 10**places for number in digits]
    spelling = str.maketrans({".": point, ",": group})
    rows = [[f"p{i}", f"{v:,.{places}f}".translate(spelling)] for i, v in enumerate(values)]
    with Path("t.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream, delimiter=separator).writerows([["name", "default"], *rows])
    try:
        table = read_parameter_table(Path("t.csv"))
    except simtune.StudyError as error:
        assert "may mean" in str(error) and places in (0, 3)
    else:
        assert [entry["default"] for entry in table.values()] == values


@fuzz
@given(st.text(st.sampled_from("=+-@;,\t\r\n\"' a(1)[]ä"), max_size=8), st.floats(0, 1))
def test_our_own_csv_holds_no_formula_and_reads_back(name, value):
    text = csv_text(["id", f"x.{name}", "objective", name], [[0, value, -1.5, name]])
    for separator in ",;\t":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert {cell for cell in cells if cell.lstrip(" ").startswith(tuple("=+-@"))} <= {"-1.5"}
    Path("t.csv").write_text(
        csv_text(["id", f"x.{name}", "objective"], [[0, value, -1.5]]), "utf-8"
    )
    wanted = {name: Parameter(lower=0, upper=1)}
    (row,) = read_results(Path("t.csv"), wanted, {"f": ["objective"]}, [], 9)
    assert (row.parameters, row.outputs) == ({name: value}, {"f": -1.5})
