"""Any program, called with two JSON files and no shell."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from simtune.core.errors import StudyError
from simtune.core.failures import SimulationFailed, SimulationTimeout, SimulatorLost
from simtune.core.settings import beside_study
from simtune.files.model_listing import is_environment, name_of
from simtune.pool.circumstances import NO_SPACE, is_full
from simtune.simulators.base import Context, Simulator, SimulatorSettings, split_option
from simtune_bridge.processes.guardian import GuardedProcess

MESSAGE_LENGTH = 600  # characters of the program's last output, kept with a failure
EVIDENCE_BYTES = 4000  # of the same, in which the pool looks for a refused licence or a full disk
SHELL_SIGNALS = {128 + 9: 9, 128 + 15: 15}  # how a script reports a killed program
SCRIPTS = (".py", ".sh", ".m", ".jl", ".r", ".pl", ".tcl", ".js", ".bat", ".ps1")


class CommandSettings(SimulatorSettings):
    """Any program that reads parameters from one JSON file and writes outputs to another."""

    kind: Literal["command"] = "command"
    command: tuple[str, ...] = Field(
        min_length=1,
        description="The program and its arguments; no shell. `{input}` and `{output}` become "
        "the two files' paths. A word that names a file beside the study becomes its full path.",
    )

    @field_validator("command")
    @classmethod
    def _find_files(cls, words: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        """Give each word that names a file its full path, so that it counts as the model's."""
        # Links stay as they are: a virtual environment's python is one.
        folder = beside_study(Path(), info)
        return tuple(
            os.path.normpath(folder / word)
            if word.startswith(("./", "../")) or os.path.isfile(folder / word)  # noqa: PTH113
            else word
            for word in words
        )

    def build(self, context: Context) -> Simulator:
        return CommandSimulator(self, context)

    def files(self) -> list[Path]:
        values = (value for _, value in map(split_option, self.command))
        named = [Path(value) for value in values if Path(value).is_absolute()]
        return [path for path in named if os.path.isfile(path) or str(path) == self.command[0]]  # noqa: PTH113 (never raises)

    def scripts(self) -> list[Path]:
        own = [path for path in self.files() if path not in self.programs()]
        return [
            path for path in own if path.suffix.lower() in SCRIPTS or str(path) == self.command[0]
        ]

    def programs(self) -> list[Path]:
        return [path for path in self.files() if self._is_installed(path)]

    def _is_installed(self, path: Path) -> bool:
        """Say whether a file needs the installation around it, like Python or a solver."""
        if any(map(is_environment, path.parents)):
            return True
        is_near = not Path(name_of(path, self.home)).is_absolute()
        is_on_path = str(path.parent) in os.get_exec_path() and path.parent != self.home
        is_program = str(path) == self.command[0] or (os.access(path, os.X_OK) and is_on_path)
        return is_program and not path.is_relative_to(self.home) and (is_on_path or not is_near)

    def preflight(self) -> None:
        program = self.command[0]
        if shutil.which(program) is not None:
            return
        if Path(program).is_file():
            raise StudyError(f"simulator.command: {program} is not executable (chmod +x)")
        if not Path(program).is_relative_to(self.home):  # a frozen model may still have it
            raise StudyError(f"simulator.command: {program} was not found")

    @property
    def grace(self) -> float:
        return 10.0


class CommandSimulator(Simulator):
    """Runs the program once for each simulation, with its two files in a folder of their own."""

    STARTS_AFRESH = True

    def __init__(self, settings: CommandSettings, context: Context) -> None:
        self.command = settings.command
        self.context = context
        self._printed = ""  # the end of the latest call's output

    def simulate(self, parameters: dict[str, float]) -> object:
        folder = Path(tempfile.mkdtemp(prefix="call-", dir=self.context.scratch))
        try:
            (folder / "input.json").write_text(json.dumps(parameters), encoding="utf-8")
            self._call(folder)
            return _read_output(folder / "output.json", self._output_tail())
        except (SimulationFailed, SimulatorLost) as error:
            error.add_note(self._printed)
            if is_full(folder):  # it no longer will be, once the folder is gone
                error.add_note(NO_SPACE)
            raise
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _call(self, folder: Path) -> None:
        """Run the program on the files in `folder`, and raise unless it exits with 0."""
        input_file, output_file = str(folder / "input.json"), str(folder / "output.json")
        argv = [
            word.replace("{input}", input_file).replace("{output}", output_file)
            for word in self.command
        ]
        with self.context.log.open("a+b") as log:
            start = log.tell()
            try:
                process = GuardedProcess(
                    argv,
                    cwd=self.context.folder or folder,
                    env=os.environ,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
            except OSError as error:
                raise StudyError(f"Cannot run {argv[0]}: {error.strerror}") from error
            try:
                code = process.wait(self.context.timeout)
            finally:
                process.kill()  # also whatever it left running
            end = log.seek(0, os.SEEK_END)
            log.seek(max(start if start <= end else 0, end - EVIDENCE_BYTES))  # it may be emptied
            self._printed = log.read().decode(errors="replace").strip()
        if code is None:
            raise SimulationTimeout(f"no result after {self.context.timeout:g} s")
        if code < 0 or code in SHELL_SIGNALS:
            number = SHELL_SIGNALS.get(code, -code)
            raise SimulatorLost(f"the command was killed by signal {number}. {self._output_tail()}")
        if code > 0:
            raise SimulationFailed(f"the command exited with {code}. {self._output_tail()}")

    def _output_tail(self) -> str:
        return self._printed[-MESSAGE_LENGTH:]


def _read_output(file: Path, output_tail: str) -> object:
    try:
        return json.loads(file.read_bytes())
    except FileNotFoundError:
        cause = "the command ended without writing {output}"
    except ValueError as error:
        cause = f"the command's {{output}} is not JSON: {error}"
    raise SimulationFailed(f"{cause}. {output_tail}" if output_tail else cause)
