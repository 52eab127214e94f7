"""The race's scoring, charging and cache, on problems that need no third party's package."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from benchmarks.race.auto import run_auto
from benchmarks.race.cache import Cache
from benchmarks.race.catalogue import HELD_OUT, PROBLEMS
from benchmarks.race.peers.local import cobyqa, slsqp
from benchmarks.race.problem import Model, Problem
from benchmarks.race.report import report
from benchmarks.race.scoring import (
    Score,
    best_so_far,
    is_as_good,
    iterations_to_reach,
    median_at,
    score_of,
)
from benchmarks.race.standings import Standing, interval
from benchmarks.race.trial import Trial


def problem_of(simulate, *, kind="smooth", limits=0, seats=4, iterations=12, measure=None):
    model = Model(np.zeros(5), np.full(5, 2.0), simulate, measure)
    return Problem("bowl", kind, 5, limits, seats, iterations, "numpy", lambda: model)


def bowl(x):
    return np.sum((x - 0.5) ** 2)


def limited_bowl(x):
    """The best value is 0.25, on the limit."""
    return [bowl(x), 1 - x[0]]


def curve(*steps):
    return [(0, Score(0, 100)), *((iteration, Score(0, value)) for iteration, value in steps)]


def test_a_third_of_each_kind_stays_set_aside():
    assert sorted(HELD_OUT) == [
        *("antenna", "dispatch40", "g4+failures", "gtoc1", "hanging-net", "hydcar6", "kowalik"),
        *("osborne1+noise", "radar+noise", "refrigeration", "welded-beam"),
    ]
    for kind in ("smooth", "rugged", "noisy", "flat", "failing", "limited"):
        names = {problem.name for problem in PROBLEMS if problem.kind == kind}
        assert len(names) == 3 * len(names & HELD_OUT) > 0


def test_feasible_beats_infeasible_which_beats_failed():
    ranked = [[1, -5, 0], [9, 0, 0], [-9, 1, -5], [-99, 1, 1], [np.nan, -1, -1]]
    scores = [score_of(np.array(outputs, float)) for outputs in ranked]
    assert all(better < worse for better, worse in pairwise(scores))
    assert [score.excess for score in scores] == [0, 0, 1, 2, math.inf]


def test_a_curve_keeps_the_best_of_each_iteration_that_gains():
    results = [(0, 100), (1, 50), (1, 40), (2, 45), (3, 40), (4, 7)]
    assert best_so_far((at, Score(0, value)) for at, value in results) == curve((1, 40), (4, 7))


def test_the_median_run_decides_and_must_be_feasible():
    runs = [curve((2, 10)), curve((5, 30), (8, 20)), [(0, Score(3, -1))]]
    assert [median_at(runs, at).value for at in (4, 5, 8)] == [100, 30, 20]
    assert median_at(runs[1:]) == Score(3, -1)
    assert [iterations_to_reach(runs, Score(0, x)) for x in (30, 25, 15)] == [5, 8, math.inf]


@pytest.mark.parametrize(
    ("ours", "theirs", "start", "expected"),
    [
        ((0, 10.009), (0, 10), (0, 100), True),
        ((0, 10.011), (0, 10), (0, 100), False),
        ((0, -9.991), (0, -10), (0, 100), True),
        ((0, 2), (0, 1), (0, 1e9), False),  # nearly the same gain, but twice the value
        ((0, 1000.5), (0, 1000), (0, 1001), False),  # nearly the same value, but half the gain
        ((1e-9, 0), (0, 50), (0, 100), False),
        ((0, 50), (1e-9, 0), (1, 100), True),
    ],
)
def test_ties_are_narrow(ours, theirs, start, expected):
    assert is_as_good(Score(*ours), Score(*theirs), Score(*start)) == expected


def test_an_interval_leaves_out_a_fortieth_at_each_end():
    assert interval(range(1000, 0, -1)) == (26, 975)


def test_the_report_counts_each_measure_and_lists_the_worst_first():
    def standing(name, whole, half, third):
        problem = replace(problem_of(limited_bowl, limits=1), name=name)
        auto = {12: [curve((12, whole))], 6: [curve((6, half))], 4: [curve((4, third))]}
        peers = {"DYCORS": [curve((12, 10))], "SLSQP": [curve((3, 20))]}
        return Standing(problem, auto, {12: [curve((11, 30))]}, peers)

    text = report(
        [standing("won", 5, 10, 30), standing("near", 11, 20, 31), standing("far", 40, 50, 60)]
    )
    assert "Same iterations: as good as the best peer | 1 of 3 (1 to 1), 33%" in text
    assert "as good as DYCORS | 1 of 3" in text and "as good as SLSQP | 2 of 3" in text
    assert "as good as pycma | no results" in text
    assert "a third of the iterations | 1 of 3" in text
    assert "| near | 5, 1 | 30 in 12 | 11 | 6 (6 to 6) |" in text
    assert "| far | 5, 1 | 30 in 12 | 11 | never" in text
    assert text.index("| far") < text.index("| near") < text.index("| won")


def test_a_batch_costs_whole_iterations_and_the_budget_ends_a_search():
    spent = []

    def search(trial):
        for size in (1, 4, 5, 9):
            trial.simulate(np.zeros((size, 5)))
            spent.append(trial.iteration)

    trial = Trial(problem_of(bowl, iterations=6), seed=1)
    trial.run(search)
    assert spent == [1, 2, 4] and len(trial.points) == 1 + 1 + 4 + 5 + 8


@pytest.mark.parametrize(("search", "simulations"), [(slsqp, 12 * 6), (cobyqa, 10 + 10)])
def test_local_peers_use_the_seats_only_for_independent_points(search, simulations):
    trial = Trial(problem_of(limited_bowl, limits=1, seats=6), seed=1)
    final = trial.run(search)[-1][1]
    assert len(trial.points) == 1 + simulations
    assert final == pytest.approx((0, 0.25), abs=2e-3)


def test_a_lucky_result_under_noise_is_scored_by_its_true_value():
    problem = problem_of(bowl, kind="noisy", measure=lambda x, noise: -bowl(x))
    final = Trial(problem, seed=1).run(lambda trial: trial.simulate([np.ones(5)]))[-1]
    assert final == (1, Score(0, 5 * 1.5**2))


def test_auto_starts_where_the_peers_do_and_is_scored_within_the_limits():
    problem = problem_of(limited_bowl, limits=1, seats=8)
    ours = run_auto(problem, seed=3, iterations=12)
    assert ours[0] == (0, pytest.approx(Trial(problem, seed=3).scores[0]))
    iteration, final = ours[-1]
    assert iteration <= 12 and final.excess == 0 and 0.25 <= final.value < 0.6


def test_the_cache_goes_on_after_a_cut_line_and_knows_versions(tmp_path):
    problem = problem_of(bowl)
    Cache("peer", tmp_path).add(problem, 12, 1, "peer 1.0", curve((3, 1.5)))
    with (tmp_path / "peer.jsonl").open("a") as file:
        file.write('{"key":"bo')
    Cache("peer", tmp_path).add(problem, 12, 2, "peer 1.0", curve((4, 2.5)))

    cache = Cache("peer", tmp_path)
    assert cache.curves(problem, 12, range(1, 8)) == [curve((3, 1.5)), curve((4, 2.5))]
    assert cache.has(problem, 12, 1, "peer 1.0") and not cache.has(problem, 12, 1, "peer 1.1")
    assert not cache.curves(replace(problem, seats=5), 12, range(1, 8))
