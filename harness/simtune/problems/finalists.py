"""Which candidates of a search are worth simulating again."""

from collections.abc import Sequence
from dataclasses import dataclass

from simtune.problems.margins import SEARCH_CAUTION, Margins, ranked, with_margins
from simtune.problems.scoring import loss, readings
from simtune.store.evaluations import Evaluation
from simtune.study.study import Study

# A margin is only an estimate, so the finalists include the best under other cautions.
CAUTIONS = (SEARCH_CAUTION, 3.0, 0.0, 5.0)
# No margin shows how near a point is to a rare event, such as a locked wheel. Points that give up
# some of the gain tend to be further from it, so the finalists include ones that keep these shares.
SHARES_OF_THE_GAIN = (0.8, 0.5, 0.95)


@dataclass(frozen=True)
class Searched:
    """What a search has simulated, on its own seeds."""

    study: Study
    candidates: Sequence[Evaluation]
    baseline: Evaluation
    margins: Margins

    def ranking(self, caution: float = SEARCH_CAUTION) -> list[Evaluation]:
        """Rank the candidates as the margins judge them, the best first."""
        judged = with_margins(self.study, self.candidates, self.baseline, self.margins, caution)
        return ranked(self.study, judged)

    def finalists(self) -> list[Evaluation]:
        """List the candidates, the most deserving first. Some appear more than once."""
        ranking = self.ranking()
        if not self.study.output_constraints:
            return ranking
        leaders = [each for caution in CAUTIONS for each in self.ranking(caution)[:1]]
        return leaders + self._modest([each for each in ranking if each.feasible]) + ranking

    def _modest(self, feasible: Sequence[Evaluation]) -> list[Evaluation]:
        """For each share, find the point with the most room that has that much of the gain."""
        if not feasible:
            return []
        study = self.study
        best, start = loss(study, feasible[0]), loss(study, self.baseline)
        if start <= best:  # the baseline owes its lead to breaking a limit
            start = loss(study, feasible[len(feasible) // 2])
        chosen = []
        for share in SHARES_OF_THE_GAIN:
            enough = best + (1 - share) * (start - best)
            good = [each for each in feasible if loss(study, each) <= enough]
            chosen.append(min(reversed(good), key=self._tightest))  # of equals, the most modest
        return chosen

    def _tightest(self, candidate: Evaluation) -> float:
        found = readings(self.study, candidate.outputs, self.baseline.outputs)
        return max((each.excess for each in found), default=0.0)
