"""Finds MATLAB and Octave, and says what to install. Nothing here starts MATLAB."""

import importlib.util
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from simtune_bridge.errors import NotInstalled

# The newest Python 3 that each matlabengine accepts. Older ones do not reach our oldest, 3.11.
NEWEST_PYTHON = {"23.2": 11, "24.1": 11, "24.2": 12, "25.1": 12, "25.2": 12, "26.1": 13, "26.2": 14}

USUAL_PLACES = {"/usr/local/MATLAB": "R20*", "/opt/MATLAB": "R20*", "/Applications": "MATLAB_R20*"}


@dataclass(frozen=True)
class Matlab:
    """One installation of MATLAB."""

    root: Path
    release: str  # R2024b
    version: str  # 24.2, which is also the version of its matlabengine

    @property
    def executable(self) -> Path:
        return self.root / "bin" / "matlab"

    @property
    def requirement(self) -> str:
        """The version of the engine package that fits this release, as pip takes it."""
        return f"matlabengine=={self.version}.*"

    def install_advice(self) -> str:
        """Say how to install the engine package for this release."""
        if self.release < "R2023b":
            return f"{self.release} does not support Python 3.11; simtune needs R2023b or later."
        libraries = shlex.quote(str(self.root / "bin" / "glnxa64"))
        prefix = f"LD_LIBRARY_PATH={libraries} " if sys.platform == "linux" else ""
        advice = f'Install its Python package:\n  {prefix}uv pip install "{self.requirement}"'
        newest = NEWEST_PYTHON.get(self.version, sys.version_info.minor)
        if sys.version_info.minor > newest:
            advice += f"\nThat needs Python 3.{newest}: first run `uv sync --python 3.{newest}`."
        return advice


def find_matlab() -> Matlab | None:
    """Find the MATLAB that the engine package starts, else the one on PATH, else the newest."""
    for root in _roots():
        try:
            text = (root / "VersionInfo.xml").read_text(errors="replace")
        except OSError:
            continue
        release = re.search(r"<release>(R\d{4}[ab])", text)
        version = re.search(r"<version>(\d+\.\d+)", text)
        if release and version:
            return Matlab(root, release[1], version[1])
    return None


def _roots() -> Iterator[Path]:
    """Yield the folders in which MATLAB may be installed, the preferred one first."""
    package = importlib.util.find_spec("matlab")  # finds it without importing it
    folders = package.submodule_search_locations if package else None
    for folder in folders or ():
        record = Path(folder, "engine", "_arch.txt")  # its second line is <root>/bin/<arch>
        if record.is_file():
            yield from (Path(line).parent.parent for line in record.read_text().splitlines()[1:2])
    if executable := shutil.which("matlab"):
        yield Path(executable).resolve().parent.parent
    for place, pattern in USUAL_PLACES.items():
        yield from sorted(Path(place).glob(pattern), reverse=True)


def check_engine() -> None:
    """Try the real import, in a process of its own. Raises `NotInstalled`."""
    argv = [sys.executable, "-P", "-c", "import matlab.engine"]
    try:
        probe = subprocess.run(argv, capture_output=True, text=True, errors="replace", timeout=120)
    except subprocess.TimeoutExpired:
        raise NotInstalled(engine_advice("the import hangs")) from None
    if probe.returncode:
        error = re.sub(r"(?m)^(Traceback| ).*\n", "", probe.stderr).strip()
        raise NotInstalled(engine_advice(error or f"exit code {probe.returncode}"))


def engine_advice(error: str) -> str:
    """Say what to do, given the error from `import matlab.engine`."""
    matlab = find_matlab()
    if matlab is None:
        lines = [
            "MATLAB was not found. Install R2023b or later and put `matlab` on PATH. Then install",
            'the matlabengine of that release; for R2024b: uv pip install "matlabengine==24.2.*"',
        ]
    else:
        lines = [f"MATLAB {matlab.release} is in {matlab.root}. {matlab.install_advice()}"]
    if not re.search(r"No module named 'matlab(\.engine)?'", error):
        lines.insert(0, f"matlab.engine cannot be imported: {error}")
    if "GLIBCXX" in error:
        lines.append("MATLAB's libstdc++ is too old here: set LD_PRELOAD to the system's copy.")
    if "libpython" in error:
        lines.append("It needs Python's shared library (on Debian and Ubuntu, libpython3-dev).")
    return "\n".join(lines)


def find_octave(executable: str) -> str:
    """Return the full path of Octave's executable. Raises `NotInstalled`."""
    found = shutil.which(executable)
    if found is None:
        raise NotInstalled(
            f"GNU Octave was not found (looked for {executable!r}). "
            "Install it with `apt install octave` or `brew install octave`."
        )
    return os.path.abspath(found)  # noqa: PTH100


def octave_version(executable: str) -> str:
    """Return the first line that `--version` prints."""
    answer = subprocess.run([executable, "--version"], capture_output=True, text=True, timeout=60)
    return answer.stdout.partition("\n")[0]
