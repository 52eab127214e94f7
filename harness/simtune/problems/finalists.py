"""Which candidates of a search are worth simulating again."""

from collections.abc import Iterable, Sequence

from simtune.problems.scoring import loss, margin
from simtune.store.evaluations import Evaluation
from simtune.study.study import Study

# The best lie right at a limit, where fresh seeds may push every one of them over it. So under
# constraints some finalists are the safest points that still have these shares of the gain.
SAFER_SHARES = (0.8, 0.5, 0.95)


def finalists(
    study: Study,
    evaluations: Iterable[Evaluation],
    baseline: Evaluation,
    earlier: Evaluation | None,
) -> list[Evaluation]:
    """The feasible ones, the most deserving first. `earlier` won the last validation."""
    feasible = (each for each in evaluations if each.feasible and each.role == "search")
    ranked = sorted(feasible, key=lambda each: loss(study, each))
    chosen = [*ranked[:1], *filter(None, [earlier])]
    if study.output_constraints and ranked:
        best, start = loss(study, ranked[0]), loss(study, baseline)
        if start <= best:  # the baseline owes its lead to breaking a constraint
            start = loss(study, ranked[len(ranked) // 2])
        for share in SAFER_SHARES:
            enough = best + (1 - share) * (start - best)
            chosen += safest(study, [e for e in ranked if loss(study, e) <= enough], baseline)
    return chosen + ranked


def safest(
    study: Study, candidates: Sequence[Evaluation], baseline: Evaluation
) -> list[Evaluation]:
    """The one with the most to spare, if there is any; of equals, the last."""
    return sorted(candidates, key=lambda each: margin(study, each.outputs, baseline.outputs))[-1:]
