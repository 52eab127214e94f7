"""The situations in which every candidate is simulated."""

from collections.abc import Iterator, Mapping
from typing import Annotated

from pydantic import Field

from simtune.core.settings import Fault, Section
from simtune.simulators.base import Input, SimulatorSettings

FIRST_FRESH_SEED = 1_000_000  # validation draws its seeds from here up
MAX_SEEDS = 1000

Seed = Annotated[int, Field(ge=0, lt=FIRST_FRESH_SEED)]


class Scenario(Section):
    """One entry of `[scenarios]`."""

    inputs: dict[str, Input] = Field(
        {}, description="Fixed values, which reach the model as the parameters do."
    )
    weight: float = Field(
        1, ge=0, description="Its share in the mean. With 0 it serves only the constraints."
    )
    seeds: tuple[Seed, ...] = Field(
        (), max_length=MAX_SEEDS, description="Default: 1 up to `objective.replicates`."
    )


def output_in(output: str, scenario: str | None) -> str:
    """Return the name under which an evaluation keeps one scenario's output."""
    return output if scenario is None else f"{output}@{scenario}"


def scenario_faults(
    scenarios: Mapping[str, Scenario],
    simulator: SimulatorSettings,
    parameters: Mapping[str, object],
) -> Iterator[Fault]:
    """Yield the faults of scenarios that disagree, repeat each other or clash with other names."""
    all_inputs = {name for scenario in scenarios.values() for name in scenario.inputs}
    names_by_content: dict[str, str] = {}
    for name, scenario in scenarios.items():
        if missing := sorted(all_inputs - set(scenario.inputs)):
            yield (name,), f"another scenario sets {', '.join(missing)}, so this one must too"
        for taken in scenario.inputs:
            if taken in parameters or taken == simulator.seed_input:
                owner = "a parameter" if taken in parameters else "simulator.seed_input"
                yield (name, "inputs"), f"{taken!r} is {owner} already"
        if scenario.seeds and not simulator.takes_seed:
            yield (name, "seeds"), "name the input that takes them in simulator.seed_input"
        if len(set(scenario.seeds)) < len(scenario.seeds):
            yield (name, "seeds"), "a seed appears twice"
        content = repr([sorted(scenario.inputs.items()), scenario.seeds])
        twin = names_by_content.setdefault(content, name)
        if twin != name:
            yield (name,), f"it is the same as {twin!r}; set it apart, like inputs = {{ mu = 0.6 }}"
    if scenarios and not any(scenario.weight for scenario in scenarios.values()):
        yield (), "at least one needs a weight above 0"
