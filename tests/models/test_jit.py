import os
import shutil
import subprocess
import sys
from importlib.util import find_spec

import pytest

CALLEE = "import numba\n@numba.njit\ndef answer(): return {}\n"
CALLER = """
from {jit} import kernel
from {package}.callee import answer
@kernel
def call(): return answer()
"""
SCRIPT = "from {}.caller import call; print(call(), len(call.stats.cache_hits))"


@pytest.mark.parametrize(
    ("jit", "package"),
    [
        ("simtune_models.jit", "simtune_models.braking"),
        ("simtune_optimizer.kernels.jit", "simtune_optimizer.kernels"),
    ],
)
def test_the_cache_serves_until_a_callee_or_the_shared_package_changes(jit, package, tmp_path):
    for name in ("simtune_numba", package.partition(".")[0]):
        (source,) = find_spec(name).submodule_search_locations
        shutil.copytree(source, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    folder = tmp_path.joinpath(*package.split("."))
    (folder / "caller.py").write_text(CALLER.format(jit=jit, package=package))

    def result_and_cache_hits(answer):
        (folder / "callee.py").write_text(CALLEE.format(answer))
        command = [sys.executable, "-Bc", SCRIPT.format(package)]
        return subprocess.check_output(command, cwd=tmp_path).split()

    assert result_and_cache_hits(1) == [b"1", b"0"]
    assert result_and_cache_hits(1) == [b"1", b"1"]
    assert result_and_cache_hits(2) == [b"2", b"0"]
    with (tmp_path / "simtune_numba" / "simd.py").open("a") as shared:
        shared.write("# changed\n")
    assert result_and_cache_hits(2) == [b"2", b"0"]


@pytest.mark.parametrize("module", ["simtune_models.jit", "simtune_optimizer.kernels.jit"])
def test_kernels_run_where_no_cache_can_be_written(module, tmp_path):
    (tmp_path / "__pycache__").touch()  # a file in a folder's place stops even root
    (tmp_path / "toy.py").write_text(f"from {module} import kernel\nprint(kernel(lambda: 7)())")
    blocked = dict.fromkeys(["XDG_CACHE_HOME", "HOME", "NUMBA_CACHE_DIR"], "/dev/null/cache")
    output = subprocess.check_output(
        [sys.executable, "toy.py"], cwd=tmp_path, env=os.environ | blocked
    )
    assert output == b"7\n"
