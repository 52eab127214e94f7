"""The simulator of one seat: it checks the study against the FMU, and has a host simulate it."""

import contextlib
import os
import pickle
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from simtune.core.errors import StudyError
from simtune.core.failures import SimulatorLost
from simtune.simulators.base import Context, Simulator, Values
from simtune.simulators.fmu import host
from simtune.simulators.fmu.description import choose_times, unpack
from simtune.simulators.fmu.settings import FmuOutput, FmuSettings
from simtune.simulators.fmu.stepping import Experiment, ReducedSignal
from simtune.simulators.fmu.variables import Variables
from simtune_bridge.processes.guardian import GuardedProcess


class FmuSimulator(Simulator):
    """Extracts the FMU once, and sends each simulation to a host process."""

    def __init__(self, settings: FmuSettings, context: Context) -> None:
        self.settings = settings
        self.context = context
        self.folder = ""
        self.host: HostProcess | None = None

    def start(self) -> None:
        self.folder = tempfile.mkdtemp(prefix="fmu-", dir=self.context.scratch)
        description = unpack(self.settings.model, self.folder)
        self.variables = Variables(self.settings.model.name, description.modelVariables)
        outputs = self.settings.outputs or self._default_outputs()
        signals = [output.signal for output in outputs.values()]
        self.variables.check(dict(self.context.defaults), signals)
        self.experiment = Experiment(
            folder=self.folder,
            description=description,
            times=choose_times(self.settings, description),
            outputs={
                name: ReducedSignal(self.variables.signal(output.signal), output.reduce)
                for name, output in outputs.items()
            },
            may_stop_early=self.settings.may_stop_early,
        )
        self._running_host()

    def simulate(self, parameters: Values) -> object:
        start_values = self.variables.start_values(parameters)
        try:
            return self._running_host().ask(start_values)
        finally:
            if not host.CAN_FORK:
                self._stop_host()

    def close(self) -> None:
        self._stop_host()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _default_outputs(self) -> dict[str, FmuOutput]:
        scalars, elements = self.variables.output_names()
        if self.context.output is None and len(scalars) == 1:  # which is then the objective
            elements = [name for name in elements if name in self.context.limits]
        if not scalars and not elements:
            raise StudyError(f"{self.settings.model.name} has no output: set simulator.outputs.")
        return {name: FmuOutput(signal=name) for name in [*scalars, *elements]}

    def _running_host(self) -> "HostProcess":
        if self.host is None:
            self.host = HostProcess(self.context.log)
            self.host.ask(self.experiment)
        return self.host

    def _stop_host(self) -> None:
        if self.host is not None:
            self.host.stop()
            self.host = None


class HostProcess:
    """The process that runs `host.py`. What the FMU prints goes to `log`."""

    def __init__(self, log: Path) -> None:
        self.log = log
        their_input, requests = os.pipe()
        replies, their_output = os.pipe()
        self.requests, self.replies = os.fdopen(requests, "wb"), os.fdopen(replies, "rb")
        try:
            with log.open("ab") as printed:
                self.process = GuardedProcess(
                    [sys.executable, "-P", "-u", "-m", host.__name__],
                    stdin=their_input,
                    stdout=their_output,
                    stderr=printed,
                )
        finally:
            os.close(their_input)
            os.close(their_output)

    def ask(self, request: object) -> Any:
        """Return the host's reply, or raise the exception that it sends in its place."""
        try:
            host.send(self.requests, request)
            reply = pickle.load(self.replies)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            raise SimulatorLost(f"the FMU's process died; see logs/{self.log.name}") from None
        if isinstance(reply, Exception):
            raise reply
        return reply

    def stop(self) -> None:
        self.process.kill()
        self.replies.close()
        with contextlib.suppress(BrokenPipeError):
            self.requests.close()
