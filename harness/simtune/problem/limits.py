"""The room between an output and each of its limits, and how much room its noise calls for."""

import math
import statistics
from dataclasses import dataclass

from simtune.problem.retests import Retest, RetestGroup
from simtune.problem.scoring import Outputs, Reading, readings
from simtune.study.study import Study
from simtune_optimizer.comparison import one_sided_reach


@dataclass(frozen=True)
class Limit:
    """One side of a constraint on one output, with the room that one result leaves to it."""

    reading: Reading
    is_upper: bool
    room: float  # to the limit, in the output's units; below 0 it is broken


def limits(study: Study, outputs: Outputs, baseline: Outputs) -> dict[str, Limit]:
    """Return a result's limits, each under a name that is the same for every result."""
    found = {}
    for each in readings(study, outputs, baseline):
        name = f"{each.constraint}: {each.output}"
        if math.isfinite(each.highest):
            found[f"{name} at most"] = Limit(each, True, each.highest - each.value)
        if math.isfinite(each.lowest):
            found[f"{name} at least"] = Limit(each, False, each.value - each.lowest)
    return found


@dataclass(frozen=True)
class NoisyLimit(Limit):
    """A limit, with the room that a point's mean over several seeds leaves to it."""

    noise: float  # the standard deviation of the room from seed to seed; infinite for one seed
    seeds: int

    def room_needed(self, seeds: int, points: int) -> float:
        """Compute the room that a mean over `seeds` must show, if `points` are tested together.

        It is the one-sided t bound on the mean's error, with the 5% risk shared among the points.
        """
        return one_sided_reach(self.noise, seeds, points)


def noisy_limits(stage: RetestGroup, retest: Retest) -> dict[str, NoisyLimit]:
    """Measure the room to each limit, and its noise.

    A limit that is relative to the baseline moves with it from seed to seed, so noise that both
    share does not count.
    """
    if not retest.successes:
        return {}
    study = stage.study
    mean, baseline_mean = stage.means(retest)
    by_seed = [
        limits(study, result.outputs, baseline.outputs)
        for result, baseline in stage.by_seed(retest)
    ]
    found = {}
    for name, limit in limits(study, mean.outputs, baseline_mean.outputs).items():
        rooms = [each[name].room for each in by_seed]
        noise = statistics.stdev(rooms) if len(rooms) > 1 else math.inf
        found[name] = NoisyLimit(limit.reading, limit.is_upper, limit.room, noise, len(rooms))
    return found
