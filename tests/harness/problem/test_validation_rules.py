"""The rules of margins and validation, on results that are written out here."""

import dataclasses
import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import simtune
from simtune.core.records import Case, Evaluation, Point, Result, Simulation
from simtune.problem.finalists import SearchResults, finalists
from simtune.problem.margins import measure_margins, with_margins, with_moved_outputs
from simtune.problem.retests import Retest, RetestGroup
from simtune.problem.scoring import judged
from simtune.problem.search_state import Margin
from simtune.problem.validation import conclude, plan_confirmation, shortlist
from simtune.problem.verdict import verdict, why_seeds_change_nothing
from simtune.store.entries import VALIDATION
from simtune.store.migrations import _validation_in_format_2
from simtune.study.schedule import share_out_under_limits
from tests.harness.problem.models import Model

UPPER, LOWER = "cool: heat at most", "cool: heat at least"


def study_with(**limits):
    constraints = {"cool": {"output": "heat", **limits}} if limits else {}
    return Model(simulator={"seed_input": "seed"}, constraints=constraints).study


STUDY = study_with(at_most=10)


def around(mean, deviation=1.0, count=20):
    """Values with exactly this mean and this standard deviation."""
    return (mean + deviation * stats.zscore(np.arange(count), ddof=1)).tolist()


def point(id):
    return Point(id, 0, 0, "search" if id else "baseline", {"a": id / 100, "b": 0.0})


def result(objective, heat):
    return Result("ok", objective, {"heat": heat}, "", 0.0, None)


def searched(id, objective, heat, study=STUDY):
    return Evaluation(**vars(point(id)), **vars(judged(study, result(objective, heat), {})))


def retest(id, objective, heats, first_seed=0):
    runs = {
        seed: [Simulation(0, id, 0, Case(None, seed), result(objective + id * heat / 1e3, heat))]
        for seed, heat in enumerate(heats, first_seed)
    }
    return Retest(point(id), runs, [])


def stage(*candidates, baseline=None, study=STUDY, first_seed=0):
    """Each candidate is its objective and its heat on each seed. Their ids count from 1."""
    baseline = baseline or [0.0] * len(candidates[0][1])
    retests = [retest(id, *each, first_seed) for id, each in enumerate(candidates, 1)]
    return RetestGroup(
        study, retests, retest(0, 100, baseline, first_seed), searched(0, 100, 0, study)
    )


def validate(*candidates, **more):
    return conclude(stage(*candidates, **more), stage(*candidates, first_seed=1000, **more))


@pytest.mark.parametrize("seeds", [3, 20])
@pytest.mark.parametrize("share", [0.99, 1.01])
def test_a_limit_is_kept_if_a_one_sided_t_test_shows_it(seeds, share):
    heats = around(10 - share * stats.t.ppf(0.975, seeds - 1) / math.sqrt(seeds), count=seeds)
    is_shown = stats.ttest_1samp(heats, 10, alternative="less").pvalue < 0.05 / 2
    validation = validate((1, heats))
    assert (validation.best.id == 1) == is_shown == (share > 1)
    assert ("too uncertain" in verdict(STUDY, validation)) != is_shown


def test_a_point_at_its_limit_passes_no_more_often_than_the_stated_risk():
    dice = np.random.default_rng(1)

    def draw(first_seed):
        heats = dice.normal(10, 1, (3, 5)).tolist()
        return stage((1, heats[0]), (2, heats[1]), baseline=heats[2], first_seed=first_seed)

    passed = [conclude(draw(0), draw(1000)).best is not None for _ in range(200)]
    assert 0 < np.mean(passed) <= 0.05


def test_a_fallback_replaces_a_first_choice_that_is_in_doubt():
    validation = validate((1, around(9.9)), (2, around(9)), (3, around(5)))
    assert (validation.best.id, [each.id for each in validation.rejected]) == (2, [1])
    said = verdict(STUDY, validation)
    assert "keeps its limits with 95% confidence" in said
    assert "A bolder finalist was dropped: heat is 9.9 ± 0.54" in said


def test_a_baseline_in_doubt_is_not_recommended_either():
    assert validate((1, around(11)), baseline=around(9.9)).best is None


def test_both_sides_of_a_band_are_tested():
    study = study_with(at_least=-0.6, at_most=10)
    assert validate((1, around(-0.5)), (2, around(9.9)), (3, around(5)), study=study).best.id == 3


def test_noise_that_the_baseline_shares_does_not_count_against_a_relative_limit():
    study, usual = study_with(at_most="baseline"), around(50, 10)
    assert validate((1, [x - 0.01 for x in usual]), baseline=usual, study=study).best.id == 1
    assert validate((1, around(49, 10)[::-1]), baseline=usual, study=study).best.id == 0


def test_one_seed_shows_nothing():
    assert validate((1, [0.0])).best is None


def test_an_event_that_never_struck_passes_with_the_rate_that_could_hide():
    study = study_with(at_most=0)
    validation = validate((1, [0.0] * 19 + [0.5]), (2, [0.0] * 20), study=study)
    assert validation.best.id == 2
    rate = stats.binomtest(0, 40, alternative="less").proportion_ci().high
    assert f"an event that strikes fewer than {rate:.0%} of seeds" in verdict(study, validation)


def test_an_event_in_the_selection_still_counts():
    study = study_with(at_most=0)
    selection = stage((1, [0.0] * 7 + [0.5]), study=study)
    assert conclude(selection, stage((1, [0.0] * 20), study=study, first_seed=99)).best.id == 0


def test_a_result_worse_than_an_infeasible_baseline_is_called_worse():
    said = verdict(STUDY, validate((104, around(0)), baseline=around(20)))
    assert said.startswith("It is worse than the baseline by 4 (95% interval 4 to 4)")
    assert "The baseline is not feasible: heat is 20 and must be at most 10." in said


def test_the_shortlist_goes_from_bold_to_safe():
    """The confirmation has 15 seeds, and so asks for 0.65 of room."""
    heats = [10.5, 9.9, 9.4, 9.3, 8.5, 7.0, 2.0]
    selection = stage(*((rank, around(heat, count=8)) for rank, heat in enumerate(heats)))
    assert [each.id for each in shortlist(selection, plan_confirmation(STUDY, 60))] == [3, 5, 6]


def test_a_better_fallback_is_judged_before_a_safer_one():
    heats = [9.3, 9.0, 2.0]  # only the last has the room that the second place asks for
    selection = stage(*((rank, around(heat, count=8)) for rank, heat in enumerate(heats)))
    assert [each.id for each in shortlist(selection, plan_confirmation(STUDY, 60))] == [1, 2, 3]


def test_where_no_finalist_has_room_the_safest_is_confirmed():
    selection = stage((1, around(9.99)), (2, around(9.8)), (3, around(9.9)))
    assert [each.id for each in shortlist(selection, plan_confirmation(STUDY, 6))] == [2]


def test_without_limits_only_the_winner_is_confirmed():
    study = study_with()
    selection = stage((2, around(0)), (1, around(0)), study=study)
    assert [each.id for each in shortlist(selection, plan_confirmation(study, 60))] == [2]


def test_the_margin_is_the_room_lost_and_the_room_needed_whatever_one_erratic_point_does():
    measured = stage((1, around(10.5, 2)), (2, around(9.5, 2)), (3, around(30, 50)))
    seen = [searched(1, 1, 10), searched(2, 2, 9), searched(3, 3, 9.5)]
    margin = measure_margins([measured], seen, seeds=16, points=2)[UPPER]
    assert (margin.luck, margin.safety) == pytest.approx((0.5, stats.t.ppf(0.975, 15) * 2 / 4))
    judged_anew = with_margins(STUDY, seen, searched(0, 100, 0), {UPPER: margin}, caution=0)
    assert [each.violation for each in judged_anew] == pytest.approx([0.05, 0, 0])


@pytest.mark.parametrize(
    ("limits", "heat"),
    [({"at_most": 9}, 6.5), ({"at_least": 1}, 4.5), ({"at_least": 1, "at_most": 9}, 5.5)],
)
def test_an_optimiser_that_models_an_output_sees_the_margin_in_it(limits, heat):
    study = study_with(**limits)
    margins = {UPPER: Margin(0.5, 2 / 3, None), LOWER: Margin(-0.5, 2 / 3, None)}
    (told,) = with_moved_outputs(study, [searched(1, 1, 5)], searched(0, 100, 0), margins)
    assert (told.objective, told.outputs["heat"]) == pytest.approx((1, heat))


def test_a_margin_asks_for_no_more_room_than_an_outputs_floor_leaves():
    study = study_with(at_most=0.001)
    seen = [searched(id, id, heat, study) for id, heat in enumerate([0, 0, 0.0005], 1)]
    margins = measure_margins([stage((1, [0, 0, 0, 1]), study=study)], seen, 20, 2)
    judged_anew = with_margins(study, seen, searched(0, 100, 0, study), margins)
    assert [each.feasible for each in judged_anew] == [True, True, False]


def test_margins_leave_part_of_a_narrow_band():
    study = study_with(at_least=9, at_most=10)
    seen = [searched(1, 1, 9.4, study)]
    margins = measure_margins([stage((1, around(9.5, 50)), study=study)], seen, 20, 2)
    assert (9 + margins[LOWER].size(1), 10 - margins[UPPER].size(1)) == pytest.approx((9.3, 9.5))


def test_finalists_give_up_more_and_more_of_the_objective_for_room():
    seen = [searched(id, id, 10.45 - id / 10) for id in range(1, 55)]
    search = SearchResults(STUDY, seen, searched(0, 100, 0), {UPPER: Margin(0.0, 0.1, None)})
    assert [each.id for each in finalists(search)[:5]] == [6, 45, 15, 9, 25]


@pytest.mark.parametrize("seats", [1, 4, 8, 30, 100])
@pytest.mark.parametrize(("cases", "scenarios"), [(1, 1), (3, 3), (7, 1)])
def test_measuring_and_validating_stay_within_the_budget(seats, cases, scenarios):
    for iterations in range(45, 120):
        plan = share_out_under_limits(iterations, seats, cases, scenarios, None)
        measuring = len(plan.noise_checks_after) * plan.noise_check_length
        assert plan.batches * plan.batch_length + measuring + plan.validation == iterations
        assert plan.batches > len(plan.noise_checks_after) and plan.validation > 0


@pytest.mark.parametrize(("selected", "matter"), [(1.5, True), (1.0, False)])
def test_a_validation_of_the_first_release_loads(selected, matter):
    winner, first_seen, baseline = (
        dataclasses.asdict(searched(*each)) for each in [(1, 1.0, 5), (1, selected, 5), (0, 9, 0)]
    )
    stored = {
        "selection": [first_seen, baseline],
        "challenger": winner,
        "baseline": baseline,
        "gain": {"mean": 8.0, "low": 7.0, "high": 9.0, "seeds": 20, "failed_seeds": 0},
        "rejected": [],
    }
    validation = VALIDATION.decode(json.dumps(_validation_in_format_2(stored)))
    assert (validation.best.id, validation.seeds_matter) == (1, matter)
    assert "confidence" not in verdict(STUDY, validation)


def test_a_simulink_model_is_told_of_its_noise_blocks():
    simulator = {"kind": "simulink", "model": Path("car.slx"), "seed_input": "rng"}
    study = simtune.Study(simulator=simulator | {"outputs": {"y": {"signal": "y"}}})
    assert "Seed of a noise block does not name the variable 'rng'" in why_seeds_change_nothing(
        study
    )
