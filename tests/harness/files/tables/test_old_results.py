import math
from pathlib import Path

import pytest

import simtune
from simtune.jobs.landscape.table import read_table
from simtune.study.parameters import Parameter
from simtune.study.result_table import objective_names, read_results

PARAMETERS = {
    "gain": Parameter(lower=0, upper=2 / 3),
    "hold": Parameter(lower=0, upper=9, unit="s"),
}
OURS = """\
id,role,objective,x.gain,x.hold,y.lap
0,baseline,1250.5,0.5,1.234,1250.5
1,search,,0.6666666666666666,2.0,
"""


def read(text, parameters=PARAMETERS):
    Path("old.csv").write_text(text, "utf-8")
    rows = read_results(Path("old.csv"), parameters, {"f": objective_names("lap")}, ["role"], 10)
    values = [[*row.parameters.values(), row.outputs["f"]] for row in rows]
    return [[None if math.isnan(value) else value for value in row] for row in values]


@pytest.mark.parametrize(
    "text",
    [
        OURS,
        OURS.replace("\n", ";\n"),
        OURS.replace(",", ";")
        .replace("x.", "x:")
        .replace("y.", "y:")
        .replace(".", ",")
        .replace(":", ".")
        .replace("6666666666666666", "666666667"),
        "# gain,hold,lap\n5.0e-01,1.234e+00,1.2505e+03\n6.666666666666666e-01,2,nan\n",
        "Versuche\n\nGain [-];HOLD (s);Lap in s\n0,5;1,234;1.250,50\n0,666666667;2;#DIV/0!\n",
        "run;gain;hold;lap\n;1;[s];s\n#1;0,5;1,234 s;1250,5\nGroup B\n#2;0,666666667;2\n"
        "Mittelwert;0,58;1,6;1250,5\nExported on Monday",
    ],
    ids=["ours", "one column", "german", "numpy", "units", "footers"],
)
def test_old_results_survive_a_spreadsheet(text):
    assert read(text) == [[0.5, 1.234, 1250.5], [2 / 3, 2, None]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gain;hold [ms];lap\n0;1;1", "hold .ms. is in 'ms', but the study's unit is 's'"),
        ("gain;hold;lap\n-;ms;s\n0;1;1", "hold is in 'ms'"),
        ("gain;hold;lap\n0;1;123.456.789.012.345", "took for a thousands separator"),
        ("gain;hold;lap\n0;;1\n0;a;1\n0;1;1", "line 2: hold is ''.*\n.*line 3: hold is 'a'"),
        ("gain;hold;lap\n" + "0;1;1\n" * 11, "more than 10 rows"),
    ],
)
def test_doubtful_results_are_refused(text, message):
    with pytest.raises(simtune.StudyError, match=message):
        read(text)


def test_names_that_differ_only_in_case_or_index_keep_their_own_columns():
    parameters = dict.fromkeys(["k", "K", "k(1)", "k(2)"], PARAMETERS["hold"])
    assert read("k(2) [s],K,k(1),k,lap\n4,2,3,1,5", parameters) == [[1, 2, 3, 4, 5]]
    assert read("k(2),K [s],k(1),k [s],lap\n4,2,3,1,5", parameters) == [[1, 2, 3, 4, 5]]
    with pytest.raises(simtune.StudyError, match="need a column each"):
        read("k(2),k(1),k,lap\n4,3,1,5", parameters)


def test_a_frozen_parameter_needs_no_column_and_must_not_vary_in_one():
    parameters = PARAMETERS | {"hold": Parameter(lower=0, upper=9, default=3, frozen=True)}
    assert read("gain,lap\n0.5,7", parameters) == [[0.5, 3, 7]]
    Path("old.csv").write_text("gain,hold,objective\n0,3,1\n0,4,1")
    with pytest.raises(simtune.StudyError, match=r"line 3: hold is 4.0, but the study freezes it"):
        read_table(Path("old.csv"), simtune.Study(parameters=parameters))
