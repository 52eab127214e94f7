import csv
import datetime
import io
import zipfile
from pathlib import Path

import openpyxl
import pytest

import simtune

ROWS = [
    ["name", "lower", "upper", "default", "scale", "unit"],
    ["gain", 0.1, 10, 1.234, "log", "°C"],
    ["Dämpfer", 1500, 250000, 12500.5, None, "N s/m"],
    ["k(2)", -2.5, 2.5, None, None, None],
]
PARAMETERS = {
    name: {key: value for key, value in zip(ROWS[0][1:], values, strict=True) if value is not None}
    for name, *values in ROWS[1:]
}
CLEAN = """\
name,lower,upper,default,scale,unit
gain,0.1,10,1.234,log,°C
Dämpfer,1500,250000,12500.5,,N s/m
k(2),-2.5,2.5,,,
"""
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
BY_HAND = """\
Bremsenparameter;Stand 12.03.;;;;;;
Name;M. Muster;;;;;;
;;;;;;;
Nr.;Parameter ;Einheit;Untere Grenze;OBERGRENZE;Startwert;Skalierung;Bemerkung
1; gain;°C;1,00E-01;10 °C;1,234;Logarithmisch;"grob; später
feiner"
;;;;;;;
# 7;alt;;0;1;;;
2;Dämpfer\u00a0;N s/m;1.500;250.000;12.500,5;linear;17" Felge
3;k(2);;–2,5;+2,5;-
;Summe;;1497,6;250012,5;;;
"""


def read(name="table.csv", **overrides):
    Path("study.toml").write_text(f'parameters = "{name}"')
    return simtune.read_study("study.toml", overrides).parameters


def read_text(text, encoding="utf-8", newline="\r\n", **overrides):
    Path("table.csv").write_text(text, encoding=encoding, newline=newline)
    return read(**overrides)


def read_book(*sheets, hidden=()):
    book = openpyxl.Workbook()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"S{number}")
        sheet.sheet_state = "hidden" if number in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.save("table.xlsx")
    return read("table.xlsx")


def expected():
    return simtune.Study(parameters=PARAMETERS).parameters


@pytest.mark.parametrize(
    ("text", "encoding", "newline"),
    [
        (CLEAN, "utf-8", "\n"),
        (CLEAN, "utf-8-sig", "\r\n"),
        (CLEAN, "mac-roman", "\r"),
        (CLEAN.replace(",", ", "), "utf-8", "\n"),
        (CLEAN.replace(",", "\t"), "utf-8", "\n"),
        (CLEAN.replace("12500.5", '"12,500.5"'), "utf-8", "\n"),
        (CLEAN.replace("\n", ";;\n"), "cp1252", "\r\n"),
        ("".join(f'"{line}"\n' for line in CLEAN.splitlines()), "utf-8", "\n"),
        (GERMAN, "cp1252", "\r\n"),
        ("sep=;\n" + GERMAN, "utf-8-sig", "\r\n"),
        (GERMAN.replace(";", "\t"), "utf-16", "\r\n"),
        (GERMAN.replace("250000", "250'000"), "utf-8", "\n"),
        (GERMAN + GERMAN.splitlines()[0], "utf-8", "\n"),
        (BY_HAND, "cp1252", "\r\n"),
    ],
    ids=range(14),
)
def test_each_way_of_saving_gives_the_same_parameters(text, encoding, newline):
    assert read_text(text, encoding, newline) == expected()


def test_a_workbook_gives_the_same_parameters_wherever_they_stand():
    notes = [["Name", "Änderung"], ["M. Muster", "neu"]]
    shifted = [["Title"], [], *([None, *row, None, "a note"] for row in ROWS)]
    assert read_book(notes, shifted) == expected()
    assert read_book(ROWS[:2], ROWS, hidden=[0]) == expected()
    assert read_book([[line] for line in CLEAN.splitlines()]) == expected()
    assert read_book(list(csv.reader(io.StringIO(GERMAN), delimiter=";"))) == expected()
    with pytest.raises(simtune.StudyError, match=r"'S0' and .*'S1' both hold such a table"):
        read_book(ROWS[:2], ROWS)


def test_a_formula_counts_with_its_saved_result_and_never_as_blank():
    with pytest.raises(simtune.StudyError, match=r"row 2: default .* without a saved result"):
        read_book([ROWS[0], ["a", 0, 8, "=C2/4"]])
    with zipfile.ZipFile("table.xlsx") as old, zipfile.ZipFile("saved.xlsx", "w") as new:
        for part in old.namelist():
            text = old.read(part).replace(b"<v></v>", b"<v/>").replace(b"<v />", b"<v/>")
            new.writestr(part, text.replace(b"<v/>", b"<v>2</v>"))
    assert read("saved.xlsx")["a"].default == 2


def test_a_number_that_excel_made_a_date_is_refused():
    with pytest.raises(simtune.StudyError, match="row 2: upper is '2026-05-01', which is a date"):
        read_book([ROWS[0], ["a", 0, datetime.datetime(2026, 5, 1)]])


@pytest.mark.parametrize(
    ("text", "upper"),
    [
        ("name,lower,upper\na,0,1.234", 1.234),
        ("name;lower;upper\na;0;1,234", 1.234),
        ("name;lower;upper\na;0.5;1.234", 1.234),
        ("name;lower;upper\na;0,5;1.234", 1234),
        ("name\tlower\tupper\na\t0.5\t1,234", 1234),
        ("name;lower;upper\na;0;0.234", 0.234),
        ('name,lower,upper\na,"0,5","1,234"', 1.234),
        ("name;lower;upper\na;0.5;1,5", 1.5),
    ],
)
def test_other_numbers_decide_what_a_mark_means(text, upper):
    assert read_text(text)["a"].upper == upper


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name;lower;upper\na;0;1.234", "line 2: upper is '1.234', which may mean 1.234 or 1234"),
        ("name\tlower\tupper\na\t0\t1,234", "may mean 1.234 or 1234; write 1,2340 or 1234"),
        ('name,lower,upper\na,0,"1,234"', "may mean"),
        ('name,lower,upper\na,"0,5",1.234', "may mean"),
        ("name;lower;upper\na;0,5;1.234\nb;0.5;2", "may mean"),
        ("name,lower,upper\na,0,5,1,5", "line 2: 5 cells under a header of 3"),
        ("name;lower;upper\na;0;5%", "percentage"),
        ("name;lower;upper\na;0;01. Mai", "which is a date"),
        ("name;lower;upper;default\na;0;1;#NV", "line 2: default is '#NV'"),
        ("name;lower;upper;unit\na;0;5 ms;s", "upper is '5 ms', which is not a number"),
        ("name;lower;upper;defualt\na;0;1;7", "unknown column 'defualt'; did you mean 'default'"),
        ("name;lower;upper;Serie\na;0;1;0,3", "unknown column 'Serie'; did you mean 'default'"),
        ("name;LOWER;upper;Lower \na;0;1;0", "more than one column"),
        ("name;lower;upper\n;0;1\nb;0;1", "line 2: the parameter has no name"),
        ("name;lower;upper\nDampers\nb;0;1", "line 2: parameters.Dampers.lower: missing"),
        ('name;lower;upper;note\na;0;1;"\nb;0;1;"\nc;0;1', "line 2: a quote is left open"),
        ("name;lower;upper\n", "has no parameter below its header"),
        ("gain;0;1", "line 1: no column 'name'"),
        ("name,lower,upper\n" + "".join(f"p{i},0,1\n" for i in range(1100)), "more than 1,00"),
    ],
    ids=lambda text: text[-30:],
)
def test_what_cannot_be_read_safely_is_named(text, message):
    with pytest.raises(simtune.StudyError) as caught:
        read_text(text)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name;min [ms];max [ms];unit\nk;1;12;s", "line 2: the unit is 's', but a column is"),
        ("name;min;max\nk;1;12\n#BEZUG!;1;2", "line 3: the name is a spreadsheet's error"),
    ],
)
def test_a_row_that_cannot_mean_what_it_says_is_refused(text, cause):
    with pytest.raises(simtune.StudyError, match=cause):
        read_text(text)


def test_all_faults_come_at_once_each_with_its_line():
    rows = [
        "name;lower;upper;default;scale",
        "a;2;1",
        "b;0;1;3",
        "",
        "a;0;1",
        "c;-1;1;;log",
        "d;x;1",
    ]
    with pytest.raises(simtune.StudyError) as caught:
        read_text("\n".join(rows))
    assert sorted(str(caught.value).splitlines()) == [
        "table.csv, line 2: parameters.a: lower (2) must be below upper (1)",
        "table.csv, line 3: parameters.b: default (3) is outside [0, 1]",
        "table.csv, line 5: 'a' appears twice, first in line 2",
        "table.csv, line 6: parameters.c: a log scale needs bounds above zero, not -1",
        "table.csv, line 7: lower is 'x', which is not a number",
    ]


def test_a_row_can_be_overridden_and_a_parameter_may_be_called_total():
    found = read_text(CLEAN + "total,0,1\n", **{"parameters.gain.upper": 20})
    assert (found["gain"].upper, found["total"].upper) == (20, 1)


def test_folders_may_have_spaces_and_accents():
    folder = Path("Prüfstand 2 (neu)")
    folder.mkdir()
    (folder / "Größen ä.csv").write_text(GERMAN, "utf-8")
    (folder / "study.toml").write_text('parameters = "Größen ä.csv"', "utf-8")
    assert simtune.read_study(folder / "study.toml").parameters == expected()
    assert simtune.Study(parameters=folder / "Größen ä.csv").parameters == expected()


def test_switches_are_read_in_either_language():
    found = read_text("name;min;max;default;Ganzzahlig;frozen\na;0;9;;WAHR;nein\nb;;;2,5;;x")
    assert (found["a"].integer, found["a"].frozen) == (True, False)
    assert (found["b"].frozen, found["b"].baseline) == (True, 2.5)
