"""How a search follows a narrow band on an output, such as an equality.

Few candidates fall inside such a band. Ranked by their distance from it alone, they would draw the
search to the nearest part of the band, and it would stay there without regard to the objective.
"""

from collections.abc import Sequence
from dataclasses import replace

from simtune.core.records import Evaluation
from simtune.problem.limits import limits
from simtune.study.study import Study

SHARE_INSIDE = 0.5


def with_wider_bands(
    study: Study, batch: Sequence[Evaluation], baseline: Evaluation
) -> Sequence[Evaluation]:
    """Let the nearer half of a batch count as feasible, if it lies on both sides of a band.

    The allowance vanishes as the search narrows down. It only steers: no result is judged by it.
    """
    broken = {
        (limit.reading.output, limit.is_upper)
        for each in batch
        for limit in limits(study, each.outputs, baseline.outputs).values()
        if limit.room < 0
    }
    if not any((output, not is_upper) in broken for output, is_upper in broken):
        return batch
    violations = sorted(each.violation for each in batch if each.violation is not None)
    allowance = violations[int(SHARE_INSIDE * (len(violations) - 1))]
    return [
        replace(each, violation=max(each.violation - allowance, 0.0)) if each.violation else each
        for each in batch
    ]
