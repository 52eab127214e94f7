"""The `[simulator]` table of an FMU."""

import importlib.util
from pathlib import Path
from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from simtune.core.errors import JobError
from simtune.core.settings import Section, StudyPath
from simtune.simulators.base import Context, Simulator, SimulatorSettings

Reduction = Literal["final", "min", "max", "mean", "rms", "integral"]


class FmuOutput(Section):
    """One entry of an FMU's `outputs`."""

    signal: str = Field(description="The FMU's variable.")
    reduce: Reduction = Field("final", description="How its trace becomes one number.")


class FmuSettings(SimulatorSettings):
    """An FMI 2 or 3 model, run by FMPy without a licence."""

    kind: Literal["fmu"] = "fmu"
    model: StudyPath = Field(description="The .fmu file.")
    outputs: dict[str, FmuOutput] = Field(
        {}, description="Named outputs. Default: the final value of each of the FMU's outputs."
    )
    start_time: float | None = Field(None, description="Default: the FMU's own, else 0.")
    stop_time: float | None = Field(
        None, description="The time at which a run ends, not its length. Default: the FMU's own."
    )
    step: float | None = Field(
        None, gt=0, description="Communication step. Default: the FMU's own, else 1/1000 of a run."
    )
    may_stop_early: bool = Field(
        False, description="Accept a run that the FMU itself ends before `stop_time`."
    )

    @field_validator("stop_time")
    @classmethod
    def _follow_the_start(cls, stop: float | None, info: ValidationInfo) -> float | None:
        start = info.data.get("start_time")
        if stop is not None and start is not None and stop <= start:
            raise ValueError(f"must be after start_time ({start:.12g})")
        return stop

    def build(self, context: Context) -> Simulator:
        from simtune.simulators.fmu.adapter import FmuSimulator

        return FmuSimulator(self, context)

    def files(self) -> list[Path]:
        return [self.model]

    def preflight(self) -> None:
        if importlib.util.find_spec("fmpy") is None:
            raise JobError("The fmu simulator needs FMPy: pip install fmpy (simtune's fmu extra).")

    def dead_parameter_causes(self) -> list[str]:
        return ["the exporter computed initial states or derived values before it was applied"]
