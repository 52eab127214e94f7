"""Every page's examples are run, so a new page needs no new test."""

import json
import os
import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import typer.main

import simtune
from simtune.cli import app
from tests.harness.studies import EXAMPLES, command

ROOT = EXAMPLES.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])

# What a fragment may leave out: one of these must complete it to a valid study.
SIMULATORS = [
    {"kind": "mock"},
    {"kind": "braking"},
    {"kind": "python", "function": "sim.py:simulate"},
    {"kind": "command", "command": ["./sim", "{input}", "{output}"]},
    {"kind": "matlab", "function": "brake.m"},
    {"kind": "simulink", "model": "car.slx"},
    {"kind": "fmu", "model": "car.fmu"},
]
PARAMETERS = dict.fromkeys(["gain", "hold"], {"lower": 0, "upper": 10})  # noqa: RUF024


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_study_files_page_matches_the_schema():
    writer = runpy.run_path(str(ROOT / "docs/write_study_file.py"))
    assert writer["PAGE"].read_text("utf-8") == writer["page"](), "run docs/write_study_file.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_scripts_exist(page):
    text = page.read_text("utf-8")
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)
    for file in re.findall(r"\b(?:benchmarks|examples|tests)/[\w/-]+\.(?:py|toml)", text):
        assert (ROOT / file).exists()


@pages_with("toml")
def test_toml_examples_are_valid_studies(page):
    Path("table.csv").write_text(
        next(iter(blocks(page, "csv")), "name,lower,upper\na,0,1"), "utf-8"
    )
    for block in blocks(page, "toml"):
        fragment, faults = tomllib.loads(block), []
        given = fragment.get("simulator", {})
        for simulator in (s for s in SIMULATORS if given.get("kind") in (None, s["kind"])):
            own = {} if simulator["kind"] == "braking" else PARAMETERS
            faults.append(fault_in({"parameters": own, **fragment, "simulator": simulator | given}))
        assert None in (faults or [fault_in(fragment)]), f"{block}\n{faults[:1]}"


def fault_in(document):
    try:
        simtune.Study(**document).config()
    except ValueError as error:
        return error
    return None


@pages_with("python")
def test_python_examples_run(page):
    """A page's blocks run in order, in an empty folder, and share their names."""
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)
    for store in Path().rglob("study.sqlite"):
        assert simtune.status(store.parent).state == "finished"


def test_the_commands_shown_are_understood():
    shell = "".join(block for page in PAGES for block in blocks(page, "sh"))
    calls = re.findall(r"(?:^|run |nohup )simtune ([^\n&|>]*)", shell, re.M)
    assert len(calls) > 10
    for call in calls:
        parser, words = typer.main.get_command(app), shlex.split(call, comments=True)
        while hasattr(parser, "commands"):
            parser = parser.commands[words.pop(0)]
        parser.make_context("simtune", words)  # raises for an unknown option or a missing argument


@pytest.mark.parametrize(
    ("number", "setting"), [(0, "simulator.kind=spring"), (1, "optimizer.algorithm=random")]
)
def test_an_extension_takes_one_new_file_and_one_line(number, setting):
    """Follows CONTRIBUTING.md to the letter, in a copy of the package."""
    page = ROOT / "CONTRIBUTING.md"
    shutil.copytree(ROOT / "harness", "harness", ignore=shutil.ignore_patterns("__pycache__"))
    source = blocks(page, "python")[number]
    Path(source.partition("\n")[0].removeprefix("# ")).write_text(source)
    name, after, line = blocks(page, "diff")[number].splitlines()
    listing = Path(name.removeprefix("--- "))
    assert after[1:] in listing.read_text()
    listing.write_text(listing.read_text().replace(after[1:], f"{after[1:]}\n{line[1:]}"))
    Path("study.toml").write_text(
        'report = false\nsimulator = { kind = "mock" }\npool = { backend = "inline" }\n'
        "parameters = { stiffness = { lower = 1, upper = 9 } }"
    )
    environment = os.environ | {"PYTHONPATH": str(Path("harness").absolute())}
    ended = command("run", "study.toml", "--out", "out", "--set", setting, env=environment)
    assert ended.returncode == 0, ended.stderr
    assert json.loads(Path("out/best.json").read_text())["objective"] == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.name)
def test_examples_are_valid_studies(example):
    assert simtune.read_study(example).model_fields_set
