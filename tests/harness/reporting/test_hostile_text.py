"""Names, messages and folders are data, wherever they end up."""

import csv
import json
import os
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest

import simtune
from tests.harness.studies import command, run

NAMES = [
    "=cmd|' /C calc'!A0",
    "a;=1+1",
    "a'); mkdir('hit'); ('",
    'b"\nmkdir hit\r%{',
    "$(mkdir hit) `mkdir hit` {output}",
    "</td><script>alert(1)</script>",
    "{{ 7 * 7 }} %s [/red] $\\frac$",
    "\x1b]0;title\x07",
    "'); DROP TABLE points; --",
]
MESSAGE = " ".join(NAMES)
FOLDER = Path('it\'s $(mkdir hit); "Prüf" 50% #1?')
PARAMETERS = {name: {"lower": 0, "upper": 1, "unit": name} for name in [*NAMES, "gain"]}
SMALL = {"pool": {"seats": 8, "backend": "inline"}, "optimizer": {"iterations": 2}}


class Tags(HTMLParser):
    def __init__(self, file):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(file.read_bytes().decode())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_in_the_report_the_exports_and_the_terminal():
    calls = iter(range(99))

    def simulate(p):
        if next(calls) == 3:
            raise ValueError(MESSAGE + "\udce4")  # as in a file name that is not UTF-8
        return dict.fromkeys(NAMES, sum(p.values()))

    simulator = {"kind": "python", "function": simulate}
    objective = {"output": NAMES[0]}
    study = simtune.Study(simulator=simulator, parameters=PARAMETERS, objective=objective, **SMALL)
    result = run(study, FOLDER, report=True)
    assert MESSAGE in result.failures[0].message

    page = Tags(FOLDER / "report.html")
    assert "script" not in page.tags and all(name in page.text for name in NAMES)
    for figure in (FOLDER / "figures").iterdir():
        assert not any("script" in node.tag for node in ElementTree.parse(figure).iter())
    for separator in ",;":
        with (FOLDER / "evaluations.csv").open(newline="", encoding="utf-8") as stream:
            cells = [cell for row in csv.reader(stream, delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
    assert json.loads((FOLDER / "best.json").read_bytes())["parameters"] == result.best.parameters

    script = "source('best.m'); printf('%s %.17g', strjoin(who()), gain)"
    printed = subprocess.check_output(["octave-cli", "--no-history", "--eval", script], cwd=FOLDER)
    assert printed.decode() == f"gain {result.best.parameters['gain']:.17g}"
    status = command("status", FOLDER, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert status.returncode == 0 and "\x1b" not in status.stdout
    assert not list(Path().rglob("hit"))


def test_in_a_command():
    FOLDER.mkdir()
    (FOLDER / "sim.py").write_text(
        "import json, sys\n"
        "names = [*json.load(open(sys.argv[1])), sys.argv[3]]\n"
        "print(json.dumps(names)); json.dump(1.5, open(sys.argv[2], 'w'))"
    )
    argv = [sys.executable, "-S", str((FOLDER / "sim.py").absolute()), "{input}", "{output}"]
    simulator = {"kind": "command", "command": [*argv, NAMES[2]]}
    study = simtune.Study(simulator=simulator, parameters=PARAMETERS, **SMALL)
    run(study, optimizer__iterations=1, optimizer__keep_going=True, pool__seats=4)
    logs = "".join(log.read_text() for log in Path("out/logs").glob("*.log"))
    assert json.dumps([*PARAMETERS, NAMES[2]]) in logs


def test_in_a_call_of_an_m_function():
    FOLDER.mkdir()
    (FOLDER / "f.m").write_text("function y = f(p, text)\n error('a:b', '%s', text);\nend\n")
    simulator = {"kind": "octave", "function": FOLDER / "f.m", "arguments": [MESSAGE]}
    with pytest.raises(simtune.StudyError, match="is not a MATLAB name"):
        run(simtune.Study(simulator=simulator, parameters=PARAMETERS, **SMALL))
    simulator["targets"] = {name: f"x({number})" for number, name in enumerate(NAMES, 1)}
    with pytest.raises(simtune.JobError) as caught:
        run(simtune.Study(simulator=simulator, parameters=PARAMETERS, **SMALL))
    assert all(name in str(caught.value) for name in (NAMES[2], NAMES[4], NAMES[6]))
    assert not list(Path().rglob("hit"))
