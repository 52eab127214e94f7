import re
import runpy
import tomllib
from pathlib import Path

import pytest

import simtune
from tests.harness.studies import EXAMPLES

ROOT = EXAMPLES.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def test_the_study_files_page_matches_the_schema():
    writer = runpy.run_path(str(ROOT / "docs/write_study_file.py"))
    assert writer["PAGE"].read_text("utf-8") == writer["page"](), "run docs/write_study_file.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_toml_parses(page):
    links = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []
    assert all(tomllib.loads(block) for block in blocks(page, "toml"))


@pytest.mark.parametrize("name", ["running.md", "simulators.md"])
def test_python_examples_run(name):
    exec("\n".join(blocks(ROOT / "docs" / name, "python")), {})
    (folder,) = Path("runs").iterdir()
    result = simtune.load(folder)
    assert result.best.objective < result.baseline.objective


@pytest.mark.parametrize("example", sorted(EXAMPLES.glob("*.toml")), ids=lambda path: path.name)
def test_examples_are_valid_studies(example):
    assert simtune.read_study(example).model_fields_set
