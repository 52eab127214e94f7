"""Whether more iterations would help a run that has spent its budget."""

from collections.abc import Sequence

from simtune.core.records import Evaluation
from simtune.core.wording import counted
from simtune.problem.scoring import loss
from simtune.study.study import Study

RECENT = 0.25  # of the iterations
NOTABLE = 1e-3  # of the best value, or of the whole gain if that is less
NEGLIGIBLE = 1e-6  # of the whole gain, for a best value that tends to 0
FEWEST_ITERATIONS = 8


def outlook(study: Study, evaluations: Sequence[Evaluation]) -> str:
    """Say what the last iterations have gained, and what follows from that.

    The text is empty where a gain may be luck, or the run is too short to tell.
    """
    last = evaluations[-1].iteration
    feasible = [each for each in evaluations if each.feasible]
    if study.require_simulator().is_random or last < FEWEST_ITERATIONS or not feasible:
        return ""
    recent = round(RECENT * last)
    best = min(loss(study, each) for each in feasible)
    earlier = [loss(study, each) for each in feasible if each.iteration <= last - recent]
    span = f"The last {counted(recent, 'iteration')}"
    if not earlier:
        return f"{span} found the first feasible point, so more will probably help."
    gain, whole = min(earlier) - best, earlier[0] - best
    if gain > max(NOTABLE * min(abs(best), whole), NEGLIGIBLE * whole):
        return f"{span} gained {gain:.2g}, so more will probably help."
    return f"{span} gained {gain:.2g}, so more will help only if they find another optimum."
