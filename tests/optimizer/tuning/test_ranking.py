import math

import numpy as np
import pytest

from simtune_optimizer import measures
from simtune_optimizer.tuning.ranking import Ranking
from simtune_optimizer.tuning.runs import Runs
from simtune_optimizer.tuning.verdicts import compare


def runs(errors, spent=100.0, instances=1):
    errors = np.atleast_2d(np.array(errors, float))
    return Runs(errors, np.broadcast_to(spent, errors.shape), instances)


def test_scores_agree_with_the_plain_measures():
    rng = np.random.default_rng(0)
    errors, spent = rng.lognormal(size=60), rng.uniform(10, 100, 60)
    assert Ranking(0.5).scores(runs(errors, spent, instances=5)) == pytest.approx(
        (
            measures.utility(errors, np.arange(60) % 5),
            measures.ert(spent, errors <= 0.5),
            measures.fce(errors, 0.5),
        )
    )


def test_any_ert_beats_none_and_fce_decides_only_without_one():
    ranking = Ranking(1e-8)
    best_first = [runs([0, 0], 90), runs([0, 0]), runs([0, 1e6]), runs([1e-7, 1e-7]), runs([1, 1])]
    keys = [ranking.key(ranking.scores(each)) for each in best_first]
    assert keys == sorted(set(keys))
    assert [key[0] for key in keys] == [90, 100, 200, math.inf, math.inf]


def test_each_function_counts_whatever_its_scale_and_a_solved_one_hides_no_other():
    def utility(first, second):
        return Ranking().scores(runs([[first], [second]])).utility

    assert utility(1e6, 0.5) == pytest.approx(utility(0.5e6, 1))
    assert utility(0, 1) < utility(0, 2) == utility(1e-20, 2)


def test_intervals_cover_the_truth_and_equals_are_seldom_told_apart():
    rng, covered, verdicts = np.random.default_rng(0), 0, []
    for _ in range(60):
        a, b = (runs(rng.gamma(4, 0.25, 30), instances=30) for _ in range(2))
        found = compare(a, b, Ranking())
        covered += found.own.low.utility < 1 < found.own.high.utility
        verdicts.append(found.verdict)
    assert covered >= 52
    assert verdicts.count("no measurable difference") >= 52


def test_pairing_shows_a_gain_that_is_small_beside_the_spread_of_instances():
    errors = np.random.default_rng(0).lognormal(size=30)
    a, b = runs(0.99 * errors, instances=30), runs(errors, instances=30)
    assert (compare(a, b, Ranking()).verdict, compare(b, a, Ranking()).verdict) == (
        "better",
        "worse",
    )
