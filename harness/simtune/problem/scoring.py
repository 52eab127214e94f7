"""Combines a candidate's simulations into one result, and judges that by the constraints."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from simtune.core.records import Result, Simulation
from simtune.study.constraints import limits_in_words
from simtune.study.scenarios import output_in
from simtune.study.study import Study

Outputs = Mapping[str, float]


def combine(study: Study, simulations: Iterable[Simulation]) -> Result:
    """Average over the seeds, then combine the scenarios. One failed simulation fails the whole."""
    by_scenario: dict[str | None, list[Result]] = defaultdict(list)
    for simulation in simulations:
        assert simulation.result is not None
        by_scenario[simulation.case.scenario].append(simulation.result)
    seconds = sum(result.seconds for results in by_scenario.values() for result in results)
    for scenario, results in by_scenario.items():
        for result in results:
            if result.status != "ok":
                place = "" if scenario is None else f"in {scenario}: "
                return replace(result, message=place + result.message, seconds=seconds)
    means = {scenario: _mean(results) for scenario, results in by_scenario.items()}
    return replace(across_scenarios(study, means), seconds=seconds)


def _mean(results: Sequence[Result]) -> Result:
    if len(results) == 1:
        return results[0]
    # This mean is exact, so that three results at a limit do not average to just beyond it.
    outputs = {
        name: statistics.mean(result.outputs[name] for result in results)
        for name in _shared_outputs(results)
    }
    objective = statistics.mean(result.objective or 0.0 for result in results)
    return replace(results[0], objective=objective, outputs=outputs)


def across_scenarios(study: Study, means: Mapping[str | None, Result]) -> Result:
    """Combine the scenarios' results into their weighted mean, or take the worst of them.

    Each scenario's own outputs are added, under names that include the scenario.
    """
    if not study.scenarios:
        return means[None]
    weights = {name: each.weight for name, each in study.scenarios.items() if each.weight}
    counted, total = [means[name] for name in weights], sum(weights.values())

    def weighted(values: Iterable[float]) -> float:
        pairs = zip(weights.values(), values, strict=True)
        return sum(weight / total * value for weight, value in pairs)

    if study.objective.combine == "worst":
        whole = max(counted, key=lambda result: loss(study, result))
    else:
        objective = weighted(result.objective or 0.0 for result in counted)
        outputs = {
            name: weighted(result.outputs[name] for result in counted)
            for name in _shared_outputs(counted)
        }
        whole = replace(counted[0], objective=objective, outputs=outputs)
    per_scenario = {
        output_in(name, scenario): value
        for scenario, result in means.items()
        for name, value in result.outputs.items()
    }
    return replace(whole, outputs=whole.outputs | per_scenario)


def _shared_outputs(results: Sequence[Result]) -> list[str]:
    return [name for name in results[0].outputs if all(name in each.outputs for each in results)]


def loss(study: Study, result: Result) -> float:
    """Return the objective with the sign that makes less better, or NaN for a failure."""
    return math.nan if result.objective is None else study.objective.sign * result.objective


@dataclass(frozen=True)
class Reading:
    """One limited output of one candidate, against its limits."""

    constraint: str
    output: str
    value: float
    lowest: float
    highest: float
    size: float  # of the limit or of the baseline's value, to compare outputs in different units

    @property
    def excess(self) -> float:
        """How far the value is beyond the nearer limit, in shares of `size`; below 0 if within."""
        return max(self.lowest - self.value, self.value - self.highest) / self.size

    @property
    def limits(self) -> str:
        """The limits in words."""
        return limits_in_words(self.lowest, self.highest)

    def __str__(self) -> str:
        return f"{self.output} is {self.value:.6g} and must be {self.limits}"


def readings(study: Study, outputs: Outputs, baseline: Outputs) -> Iterator[Reading]:
    """Yield a reading of each limited output. One that an old result lacks is passed over."""
    for name, constraint in study.constraints.items():
        for output in constraint.watched(study.scenarios):
            if output in outputs:
                value, at_baseline = outputs[output], baseline.get(output)
                lowest, highest = constraint.limits(at_baseline)
                sizes = [abs(x) for x in (lowest, highest, at_baseline or 0) if math.isfinite(x)]
                yield Reading(name, output, value, lowest, highest, max(sizes) or 1)


def judged(study: Study, result: Result, baseline: Outputs) -> Result:
    """Return the result with its violation, which is the sum of its excesses over the limits."""
    if result.status != "ok":
        return result
    excesses = (reading.excess for reading in readings(study, result.outputs, baseline))
    return replace(result, violation=sum((excess for excess in excesses if excess > 0), 0.0))


def watched_values(study: Study, result: Result) -> list[float]:
    """List all that steers the search: the objective, and each limited output."""
    constraints = study.constraints.values()
    limited = (name for each in constraints for name in each.watched(study.scenarios))
    return [result.objective or 0.0, *(result.outputs[name] for name in limited)]


def differ(study: Study, one: Result, other: Result) -> bool:
    """Say whether two successes differ in what steers the search, by more than rounding."""
    if one.status != "ok" or other.status != "ok":
        return False
    pairs = zip(watched_values(study, one), watched_values(study, other), strict=True)
    return not all(math.isclose(a, b, rel_tol=1e-13) for a, b in pairs)


def breaches(study: Study, outputs: Outputs, baseline: Outputs) -> str:
    """Describe in words each limit that the outputs break. The text is empty if they break none."""
    return "; ".join(str(each) for each in readings(study, outputs, baseline) if each.excess > 0)
