"""The one list of simulator kinds. A new kind adds its settings class here."""

import functools
import operator
import pkgutil
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from simtune.simulators.base import SimulatorSettings

KINDS = (
    "simtune.simulators.braking:BrakingSettings",
    "simtune.simulators.bbob:BbobSettings",
    "simtune.simulators.mock:MockSettings",
    "simtune.simulators.python.settings:PythonSettings",
    "simtune.simulators.command:CommandSettings",
    "simtune.simulators.fmu.settings:FmuSettings",
    "simtune.simulators.matlab.function:OctaveSettings",
    "simtune.simulators.matlab.function:MatlabSettings",
    "simtune.simulators.matlab.simulink:SimulinkSettings",
)

if TYPE_CHECKING:
    AnySimulator = SimulatorSettings
else:
    _ANY_KIND = functools.reduce(operator.or_, map(pkgutil.resolve_name, KINDS))
    AnySimulator = Annotated[_ANY_KIND, Field(discriminator="kind")]
