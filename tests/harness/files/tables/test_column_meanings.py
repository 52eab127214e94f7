"""No column that changes a parameter table's meaning is passed over."""

import pytest

import simtune
from tests.harness.files.tables.test_parameter_tables import read_text

PETAB = """\
parameterId,parameterName,parameterScale,lowerBound,upperBound,nominalValue,estimate
k_on,binding,log10,1E-05,100000,0.03,1
k_off,k_{off},log,0.1,10,,1
share,share,lin,-5,5,0.7,0
leak,,log10,1E-05,1000,0,0
dose,Dose,log10,,inf,2,0
""".replace(",", "\t")


def with_column(heading, first, second):
    return f"name;min;max;default;{heading}\na;1;9;2;{first}\nb;1;9;3;{second}"


def test_a_petab_table_is_read_as_petab_defines_it():
    parameters = {
        "k_on": {"lower": 1e-5, "upper": 1e5, "default": 0.03, "scale": "log"},
        "k_off": {"lower": 0.1, "upper": 10, "scale": "log"},
        "share": {"lower": -5, "upper": 5, "default": 0.7, "frozen": True},
        "leak": {"default": 0, "frozen": True},
        "dose": {"default": 2, "frozen": True},
    }
    expected = simtune.Study(parameters=parameters).parameters
    assert read_text(PETAB) == expected
    assert read_text(PETAB.replace("nominalValue", "default")) == expected
    assert read_text(PETAB.replace("\t1\n", "\ttrue\n").replace("\t0\n", "\tfalse\n")) == expected


@pytest.mark.parametrize(
    ("heading", "first", "second", "change"),
    [
        ("Active", "no", "yes", {"frozen": True}),
        ("enabled", "FALSE", "TRUE", {"frozen": True}),
        ("Tune?", "", "x", {"frozen": True}),
        ("optimise (y/n)", "n", "y", {"frozen": True}),
        ("free", "0", "", {"frozen": True}),
        ("vary", "", "", {}),
        ("log", "1", "0", {"scale": "log"}),
        ("Log scale", "x", "", {"scale": "log"}),
        ("distribution", "log-uniform", "uniform", {"scale": "log"}),
        ("type", "int", "float", {"integer": True}),
        ("Datentyp", "uint8", "single", {"integer": True}),
        ("kind", "fixed", "free", {"frozen": True}),
        ("type", "spring", "damper", {}),
        ("# active", "no", "yes", {}),
        ("remark", "fixed", "", {}),
        ("ID", "17", "18", {}),
        ("Bezeichnung", "Federrate vorn", "Dämpfung", {}),
        ("value", "2", "3", {}),
        ("priorDistribution", "", "", {}),
    ],
)
def test_a_column_changes_the_first_parameter_as_it_says(heading, first, second, change):
    box = {"lower": 1, "upper": 9}
    parameters = {"a": box | {"default": 2} | change, "b": box | {"default": 3}}
    expected = simtune.Study(parameters=parameters).parameters
    assert read_text(with_column(heading, first, second)) == expected


@pytest.mark.parametrize(
    ("heading", "first", "second", "message"),
    [
        ("symbol", "k_a", "k_b", "'name' and 'symbol' differ, and either may be the name"),
        ("Parameter ID", "k_a", "k_b", "either may be the name"),
        ("start", "4", "5", "'default' and 'start' differ"),
        ("lb", "0", "1", "either may be the lower"),
        ("in use", "yes", "no", "unknown column 'in use'; for a switch"),
        ("flag", "0", "1", "unknown column 'flag'; for a switch"),
        ("status", "fixed", "open", "for words like 'fixed', write 'type'"),
        ("spacing", "lin", "log", "unknown column 'spacing'"),
        ("objectivePriorType", "normal", "", "simtune cannot apply it"),
        ("expr", "", "2*a", "simtune cannot apply it"),
        ("type", "float", "categorical", "line 3: type is 'categorical'"),
        ("estimate", "2.5", "1", "line 2: estimate is '2.5', and needs yes or no"),
        ("fixed;tune", "yes;yes", "no;yes", "line 2: fixed and tune contradict each other"),
        ("scale;log", "lin;x", ";", "line 2: scale and log contradict each other"),
        ("tune", "yes", "no\nc;1;9;4;", "line 4: tune is '', and needs yes or no"),
    ],
)
def test_a_column_that_may_matter_and_is_not_understood_is_named(heading, first, second, message):
    with pytest.raises(simtune.StudyError) as caught:
        read_text(with_column(heading, first, second))
    assert message in str(caught.value)


def test_either_of_two_name_columns_can_be_chosen():
    assert list(read_text("#name,id,min,max\nGain,k_p,0,1")) == ["k_p"]
    assert list(read_text("name,#id,min,max\nGain,k_p,0,1")) == ["Gain"]
    with pytest.raises(simtune.StudyError, match="'ID' holds numbers"):
        read_text("ID,Kennung,min,max\n1,k_p,0,1")


def test_a_prior_for_the_starting_point_is_reported_as_unused(caplog):
    assert read_text(with_column("initializationPriorType", "normal", ""))["a"].default == 2
    assert "initializationPriorType is not used" in caplog.text
