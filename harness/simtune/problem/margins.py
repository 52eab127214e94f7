"""The room that a search keeps to each noisy limit, so that its result holds on fresh seeds.

A search that aims at the limit itself ends on points that keep it only by luck. So its best
points are simulated again on fresh seeds. That shows how much room they lose there, and how much
the room varies from seed to seed. The margin covers both.
"""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from simtune.core.records import Evaluation
from simtune.problem.limits import Limit, limits, noisy_limits
from simtune.problem.retests import RetestGroup
from simtune.problem.scoring import loss
from simtune.problem.search_state import Margin
from simtune.study.study import Study

Margins = Mapping[str, Margin]  # by the name of the limit

# A caution of 1 is the room that the confirmation asks for. A point that truly has just that much
# fails it every other time, so the search keeps more.
SEARCH_CAUTION = 1.5
MOST_OF_A_BAND = 0.4  # the share of a band that each of its two limits may take for safety


def measure_margins(
    stages: Sequence[RetestGroup], searched: Sequence[Evaluation], seeds: int, points: int
) -> dict[str, Margin]:
    """Work out each limit's margin, by comparing retests with the search's own evaluations.

    `seeds` and `points` are those of the confirmation to come. Medians over the retested points
    keep a single erratic one from setting the margin.
    """
    study, baseline = stages[0].study, stages[0].search_baseline.outputs
    in_search = {
        tuple(each.parameters.values()): limits(study, each.outputs, baseline)
        for each in searched
        if each.status == "ok"
    }
    lost, needed = defaultdict(list), defaultdict(list)
    for stage in stages:
        for retest in stage.retests:
            before = in_search[tuple(retest.point.parameters.values())]
            for name, limit in noisy_limits(stage, retest).items():
                if limit.seeds > 1:
                    lost[name].append(before[name].room - limit.room)
                    needed[name].append(limit.room_needed(seeds, points))
    seen = list(in_search.values())
    margins = {}
    for name in lost:
        luck, safety = statistics.median(lost[name]), statistics.median(needed[name])
        most = min(_room_at_floor(name, seen), luck + MOST_OF_A_BAND * _band_width(name, seen[0]))
        margins[name] = Margin(luck, safety, most if math.isfinite(most) else None)
    return margins


def _room_at_floor(name: str, seen: Sequence[Mapping[str, Limit]]) -> float:
    """Find the most room that there can be, if the output has a floor, as a lock time has at 0.

    A floor shows as a value that several points share and none beats.
    """
    rooms = [each[name].room for each in seen]
    most = max(rooms)
    return most if most >= 0 and rooms.count(most) > 1 else math.inf


def _band_width(name: str, found: Mapping[str, Limit]) -> float:
    """Return the distance from a limit to the nearest opposite one on its output, or infinity."""
    own = found[name]
    opposite = [
        each.room
        for each in found.values()
        if each.reading.output == own.reading.output and each.is_upper != own.is_upper
    ]
    return own.room + min(opposite, default=math.inf)


def with_margins(
    study: Study,
    evaluations: Iterable[Evaluation],
    baseline: Evaluation,
    margins: Margins,
    caution: float = SEARCH_CAUTION,
) -> list[Evaluation]:
    """Judge a search's evaluations anew, with each limit moved inward by its margin."""

    def judge(evaluation: Evaluation) -> Evaluation:
        if not margins or evaluation.status != "ok":
            return evaluation
        violation = 0.0
        for name, limit in limits(study, evaluation.outputs, baseline.outputs).items():
            wanted = margins[name].size(caution) if name in margins else 0.0
            violation += max(wanted - limit.room, 0.0) / limit.reading.size
        return replace(evaluation, violation=violation)

    return [judge(each) for each in evaluations]


def with_moved_outputs(
    study: Study, evaluations: Iterable[Evaluation], baseline: Evaluation, margins: Margins
) -> list[Evaluation]:
    """Move each limited output toward its limit by the margin, for an optimiser that models it.

    Between an upper and a lower limit the two safeties cancel, and the luck remains.
    """
    moves = defaultdict(list)
    for name, limit in limits(study, baseline.outputs, baseline.outputs).items():
        if name in margins:
            size = margins[name].size(SEARCH_CAUTION)
            moves[limit.reading.output].append(size if limit.is_upper else -size)
    shifts = {output: statistics.fmean(sizes) for output, sizes in moves.items()}

    def moved(outputs: Mapping[str, float]) -> dict[str, float]:
        return {name: value + shifts.get(name, 0.0) for name, value in outputs.items()}

    return [replace(each, outputs=moved(each.outputs)) for each in evaluations]


def ranked(study: Study, evaluations: Iterable[Evaluation]) -> list[Evaluation]:
    """Sort those that have a result: the feasible by objective, then the others by violation."""
    judged = (each for each in evaluations if each.violation is not None)
    return sorted(judged, key=lambda each: (each.violation, loss(study, each)))
