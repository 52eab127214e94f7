"""Any program, called with two JSON files and no shell."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from simtune.errors import StudyError
from simtune.pool.circumstances import NO_SPACE, is_full
from simtune.simulators.base import (
    Context,
    SimulationFailed,
    SimulationTimeout,
    Simulator,
    SimulatorLost,
)
from simtune.study.simulator_settings import CommandSettings
from simtune_bridge.guardian import GuardedProcess

MESSAGE_LENGTH = 600  # characters of the program's last output, kept with a failure
EVIDENCE_BYTES = 4000  # of the same, in which the pool looks for a refused licence or a full disk
SHELL_SIGNALS = {128 + 9: 9, 128 + 15: 15}  # how a script reports a killed program


class CommandSimulator(Simulator):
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
            return _read_output(folder / "output.json", self._last_words())
        except (SimulationFailed, SimulatorLost) as error:
            error.add_note(self._printed)
            if is_full(folder):  # it no longer will be, once the folder is gone
                error.add_note(NO_SPACE)
            raise
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _call(self, folder: Path) -> None:
        argv = [
            word.replace("{input}", str(folder / "input.json")).replace(
                "{output}", str(folder / "output.json")
            )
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
            raise SimulatorLost(f"the command was killed by signal {number}. {self._last_words()}")
        if code > 0:
            raise SimulationFailed(f"the command exited with {code}. {self._last_words()}")

    def _last_words(self) -> str:
        return self._printed[-MESSAGE_LENGTH:]


def _read_output(file: Path, last_words: str) -> object:
    try:
        return json.loads(file.read_bytes())
    except FileNotFoundError:
        cause = "the command ended without writing {output}"
    except ValueError as error:
        cause = f"the command's {{output}} is not JSON: {error}"
    raise SimulationFailed(f"{cause}. {last_words}" if last_words else cause)
