"""Octave accepts much that MATLAB does not, so running the .m files there is not enough."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[3]
SHIPPED = [
    file
    for folder in ("harness", "models", "simulink_bridge", "examples")
    for file in (ROOT / folder).rglob("*.m")
]

OCTAVE_ONLY = re.compile(
    r"(?<![\w.])(printf|puts|fputs|fdisp|fflush|columns|rows|numfields|merge|ifelse|print_usage"
    r"|isargout|nthargout|postpad|prepad|sumsq|lookup|toupper|tolower|is_function_handle)\("
)


def lint(files, folder):
    argv = [Path(sys.executable).with_name("mh_lint"), "--single", "--input-encoding=utf-8"]
    return subprocess.run([*argv, *files], cwd=folder, capture_output=True, text=True)


def test_shipped_files_are_in_matlabs_syntax():
    assert len(SHIPPED) > 10
    report = lint(SHIPPED, ROOT)
    assert report.returncode == 0, report.stdout + report.stderr


def test_the_linter_refuses_octaves_syntax(tmp_path):
    (tmp_path / "loose.m").write_text("if a != 1\n  a += 1;\nendif\n")
    assert "loose.m" in lint(["loose.m"], tmp_path).stdout
    assert lint(["loose.m"], tmp_path).returncode == 1


def test_shipped_files_call_none_of_octaves_own_functions():
    found = {
        file.name: OCTAVE_ONLY.findall(re.sub(r"(?m)^\s*%.*", "", file.read_text()))
        for file in SHIPPED
    }
    assert {name: calls for name, calls in found.items() if calls} == {
        "simtune_serve.m": ["fflush"]
    }
