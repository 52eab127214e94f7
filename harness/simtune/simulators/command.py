"""Any program, called with two JSON files and no shell."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from simtune.errors import StudyError
from simtune.simulators.base import (
    Context,
    SimulationFailed,
    SimulationTimeout,
    Simulator,
    SimulatorLost,
)
from simtune.study.simulator_settings import CommandSettings
from simtune_bridge.guardian import GuardedProcess

MESSAGE_BYTES = 600  # of the program's last output, kept with a failure


class CommandSimulator(Simulator):
    STARTS_AFRESH = True

    def __init__(self, settings: CommandSettings, context: Context) -> None:
        self.command = settings.command
        self.context = context

    def simulate(self, parameters: dict[str, float]) -> object:
        folder = Path(tempfile.mkdtemp(prefix="call-", dir=self.context.scratch))
        try:
            (folder / "input.json").write_text(json.dumps(parameters), encoding="utf-8")
            self._call(folder)
            return json.loads((folder / "output.json").read_bytes())
        except FileNotFoundError as error:
            raise SimulationFailed("the command ended without writing {output}") from error
        except ValueError as error:
            raise SimulationFailed(f"the command's {{output}} is not JSON: {error}") from error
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
            log.seek(max(start if start <= end else 0, end - MESSAGE_BYTES))  # it may be emptied
            last_words = log.read().decode(errors="replace").strip()
        if code is None:
            raise SimulationTimeout(f"no result after {self.context.timeout:g} s")
        if code < 0:
            raise SimulatorLost(f"the command was killed by signal {-code}. {last_words}")
        if code > 0:
            raise SimulationFailed(f"the command exited with {code}. {last_words}")
