import os
import shutil
import subprocess
import sys

import pytest

from simtune_models import jit

CALLEE = "from simtune_models.jit import inline\n@inline\ndef answer(): return {}\n"
CALLER = """
from simtune_models.jit import kernel
from simtune_models.toy.callee import answer
@kernel
def call(): return answer()
"""
SCRIPT = "from simtune_models.toy.caller import call; print(call(), len(call.stats.cache_hits))"


def test_the_cache_serves_until_a_callee_in_another_file_changes(tmp_path):
    toy = tmp_path / "simtune_models" / "toy"
    toy.mkdir(parents=True)
    (toy.parent / "__init__.py").touch()
    shutil.copy(jit.__file__, toy.parent)
    (toy / "caller.py").write_text(CALLER)

    def result_and_cache_hits(answer):
        (toy / "callee.py").write_text(CALLEE.format(answer))
        return subprocess.check_output([sys.executable, "-Bc", SCRIPT], cwd=tmp_path).split()

    assert result_and_cache_hits(1) == [b"1", b"0"]
    assert result_and_cache_hits(1) == [b"1", b"1"]
    assert result_and_cache_hits(2) == [b"2", b"0"]


@pytest.mark.parametrize("module", ["simtune_models.jit", "simtune_optimizer.engine.jit"])
def test_kernels_run_where_no_cache_can_be_written(module, tmp_path):
    (tmp_path / "__pycache__").touch()  # a file in a folder's place stops even root
    (tmp_path / "toy.py").write_text(f"from {module} import kernel\nprint(kernel(lambda: 7)())")
    blocked = dict.fromkeys(["XDG_CACHE_HOME", "HOME", "NUMBA_CACHE_DIR"], "/dev/null/cache")
    output = subprocess.check_output(
        [sys.executable, "toy.py"], cwd=tmp_path, env=os.environ | blocked
    )
    assert output == b"7\n"
