"""Simulators that hold one MATLAB or Octave for their whole life."""

import itertools
import math
import time
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

from filelock import FileLock

from simtune.core.errors import JobError, StudyError
from simtune.core.failures import LicenceRefused, SimulationFailed, SimulationTimeout, SimulatorLost
from simtune.simulators.base import Context, Input, Simulator
from simtune.simulators.matlab.settings import MOCK_HINT, EngineSettings
from simtune_bridge.errors import CodeError, EngineLost, EngineTimeout, NoLicence, NotInstalled
from simtune_bridge.matlab import names
from simtune_bridge.matlab.engine import Engine

CODE_SUFFIXES = (".m", ".p", ".slx", ".mdl")

Settings = TypeVar("Settings", bound=EngineSettings)

# Errors that are not simply the fault of the code that was running, by identifier.
SPECIAL_ERRORS: Mapping[str, type[Exception]] = {
    "simtune:study": StudyError,
    "simtune:job": JobError,
    "simtune:timeout": SimulationTimeout,
    "Simulink:Commands:SimTimeExceededTimeOut": SimulationTimeout,
}


class EngineSimulator(Simulator, Generic[Settings]):
    """Launches the engine, runs the init files and says when to recycle."""

    _engine: Engine | None = None

    def __init__(self, settings: Settings, context: Context) -> None:
        self.settings = settings
        self.context = context
        self._simulations = 0
        self._memory_limit = (settings.memory_limit_gb or math.inf) * 1e9

    @abstractmethod
    def load(self) -> None:
        """Make the launched engine ready to simulate."""

    def start(self) -> None:
        settings, context = self.settings, self.context
        self._stagger_launch()
        with _translated(JobError):
            self._engine = Engine(
                settings.program(),
                scratch=context.scratch,
                seat=context.seat,
                log=context.log,
                timeout=settings.start_timeout,
            )
        self.load()

    def reseed(self, seed: int) -> None:
        with _translated(SimulationFailed):
            self.engine.call("reseed", self.settings.start_timeout, seed=seed)

    def worn_out(self) -> bool:
        memory = self.engine.memory()
        if math.isinf(self._memory_limit):
            self._memory_limit = 2 * memory + 0.5e9
        return self._simulations >= self.settings.recycle_after or memory >= self._memory_limit

    def close(self) -> None:
        if self._engine is not None:
            self._engine.close()

    @property
    def engine(self) -> Engine:
        if self._engine is None:
            raise RuntimeError("the simulator has not been started")
        return self._engine

    def set_up(self, action: str, **arguments: object) -> None:
        """Run one step of the start, where an error is the study's fault."""
        try:
            with _translated(StudyError):
                self.engine.call(action, self.settings.start_timeout, **arguments)
        except SimulationTimeout as error:
            step = action.replace("_", " ")
            raise SimulatorLost(f"{step}: {error}; see simulator.start_timeout") from None

    def prepare(self) -> None:
        """Set the path and the variables, and run the init files."""
        settings = self.settings
        folders = [file.parent for file in (*settings.code(), *settings.init)]
        work = self.context.folder or self.engine.folder / "work"
        _refuse_hidden_files(work, [*folders, *settings.path])
        self.set_up(
            "prepare",
            work=str(work.resolve()),
            path=[str(folder) for folder in dict.fromkeys([*folders, *settings.path])],
            variables=settings.variables,
            init=[str(file) for file in settings.init],
            seed=self.context.seed % 2**32,
        )

    def run(self, action: str, parameters: Mapping[str, Input], timeout: float | None) -> object:
        """Run one simulation, where an error is the candidate's fault."""
        given = (parameters[name] for name in self.context.defaults)
        values = [value if isinstance(value, str | bool) else float(value) for value in given]
        self._simulations += 1
        with _translated(SimulationFailed):
            return _outputs(self.engine.call(action, timeout, values=values))

    def _stagger_launch(self) -> None:
        """Wait until `stagger` seconds have passed since the job's last launch.

        Launches at the same moment contend for the licence server and the preferences.
        """
        if not self.settings.stagger:
            return
        record = self.context.scratch / "last-launch"
        with FileLock(record.with_suffix(".lock")):
            if record.exists():
                since = max(time.time() - record.stat().st_mtime, 0)
                time.sleep(max(self.settings.stagger - since, 0))
            record.touch()


def _refuse_hidden_files(work: Path, path: list[Path]) -> None:
    """Refuse code in the working folder that MATLAB would run in place of what the study names."""
    for folder in itertools.takewhile(lambda each: each != work, path):
        for file in (file for file in folder.glob("*.*") if file.suffix in CODE_SUFFIXES):
            if (work / file.name).exists():
                raise StudyError(
                    f"{file.name} in the study's folder would hide {folder.name}/{file.name}. "
                    f'Rename one, or add simulator.ignore = ["./{file.name}"].'
                )


def check_targets(targets: Iterable[str], context: Context) -> None:
    """Refuse a target for a parameter that the study does not have."""
    for name in targets:
        if name not in context.defaults:
            raise StudyError(f"simulator.targets: the study has no parameter {name!r}")


def sample_values(name: str, context: Context) -> list[float]:
    """Pick numbers that the study may give a parameter. What holds these can hold the others."""
    default = context.defaults[name]
    numbers = [] if isinstance(default, str) else [float(default)]
    if name not in context.bounds:
        return numbers
    lower, upper = context.bounds[name]
    if step := context.steps.get(name):
        last = lower + step * math.floor((upper - lower) / step + 1e-9)
        return [*numbers, lower, min(last, upper), min(lower + step, upper)]
    return [*numbers, lower, upper, lower + (upper - lower) / math.pi]  # on no round step


def parse_place(name: str, target: str | None) -> list[names.Step]:
    """Return the steps to the place that a parameter sets: its target, or else its own name."""
    try:
        return names.parse(target or name)
    except ValueError as error:
        raise StudyError(f"parameter {error}; give it one under [simulator.targets]") from None


def check_distinct(places: Mapping[str, list[names.Step]]) -> None:
    """Refuse two parameters of which one would overwrite the other."""
    try:
        names.check_distinct(places)
    except ValueError as error:
        raise StudyError(f"parameters {error}") from None


def _outputs(reply: Mapping[str, Any]) -> object:
    """Return the named outputs in an engine's reply, or its one number without a name."""
    pairs = zip(reply["names"], reply["values"], strict=True)
    outputs = {name or "": value for name, value in pairs}
    if "" in outputs and len(outputs) > 1:
        raise StudyError("beside simulator.outputs, simulator.postprocess must return a struct")
    return outputs.get("", outputs)


@contextmanager
def _translated(code_error: type[Exception]) -> Iterator[None]:
    """Turn the bridge's errors into those that tell the pool what to do."""
    try:
        yield
    except CodeError as error:
        raise SPECIAL_ERRORS.get(error.identifier, code_error)(str(error)) from None
    except NoLicence as error:
        if error.permanent:
            raise JobError(str(error)) from None
        raise LicenceRefused(str(error)) from None
    except NotInstalled as error:
        raise JobError(f"{error}\n{MOCK_HINT}") from None
    except EngineTimeout as error:
        raise SimulationTimeout(str(error)) from None
    except EngineLost as error:
        raise SimulatorLost(str(error)) from None
