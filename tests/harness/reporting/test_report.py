import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

import simtune
from tests.harness.studies import BOWL, EXAMPLES, command, run, write_study


def headings(folder="out"):
    return re.findall("<h2>(.*)</h2>", Path(folder, "report.html").read_text("utf-8"))


def test_a_run_ends_with_an_offline_report_that_opens_with_the_answer():
    small = {"pool__backend": "inline", "optimizer__iterations": 10, "simulator__stops": 1}
    result = run(EXAMPLES / "braking.toml", report=True, **small)
    html = Path("out/report.html").read_text("utf-8")
    answer = f"distance from {result.baseline.objective:.5g} to {result.best.objective:.5g}"
    assert answer in html[: html.index("<h2>")]
    assert "http" not in re.sub('base64,[^"]*', "", html).replace("http-equiv", "")
    figures = {file.stem for file in Path("out/figures").iterdir()}
    assert figures == {"progress", "parameters", "braking", "influence", "step-size", "seats"}
    assert html.count("<img") == len(figures)


def test_hostile_names_and_messages_stay_text():
    def simulate(p):
        if max(p.values()) > 0.8:
            raise ValueError("<script>alert(1)</script>")
        return {"<b>y": sum(p.values()), "z": 0}

    study = simtune.Study(
        simulator={"kind": "python", "function": simulate},
        parameters={name: {"lower": 0, "upper": 1} for name in ["<script>", "$\\frac$\x01"]},
        objective={"output": "<b>y"},
        pool={"seats": 12, "backend": "inline"},
    )
    assert run(study, report=True, optimizer__iterations=3, optimizer__sigma0=0.3).failures
    html = Path("out/report.html").read_text("utf-8")
    assert "<script" not in html and "<b>" not in html and "&lt;script&gt;alert" in html
    assert "Within 1% of a bound" in html
    labels = set(ElementTree.parse("out/figures/parameters.svg").getroot().itertext())
    assert "<script>" in labels


@pytest.mark.parametrize(("good_calls", "first_heading"), [(0, "Failures"), (1, "Progress")])
def test_a_job_that_has_not_finished_has_a_report_too(good_calls, first_heading):
    study = write_study(f"assert len(open(CALLS).readlines()) <= {good_calls}\n{BOWL}")
    with pytest.raises(simtune.JobError):
        run(study)
    assert command("report", "out").stdout.strip() == "out/report.html"
    assert headings()[0] == first_heading
    assert "has not finished" in Path("out/report.html").read_text("utf-8")
