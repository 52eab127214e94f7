"""Whole searches on formulas whose best configuration is known."""

import dataclasses
import math
from collections import Counter

import numpy as np
import pytest

from simtune_optimizer.config import CMAConfig
from simtune_optimizer.presets import preset
from simtune_optimizer.tuning import front
from simtune_optimizer.tuning.plan import TrialLog
from simtune_optimizer.tuning.racing import elimination_race, rounds
from simtune_optimizer.tuning.ranking import Ranking
from simtune_optimizer.tuning.refinement import refine
from simtune_optimizer.tuning.runs import Sample
from tests.optimizer.tuning.stand_ins import drive, plan

BEST_SIGMA = {10: 0.7, 40: 0.3}


def bowl(config, budget, sample):
    """Each budget has its own best step size. Every configuration meets the same noise."""
    distance = 9 * (config.sigma0 - BEST_SIGMA[budget]) ** 2 + (not config.mirrored)
    distance += 0.1 * math.log10((config.c1 or 1e-4) / 0.01) ** 2
    return (1 + distance) / budget * (1.5 + np.sin(sample.numbers))


def tune(error=bowl, **changes):
    log = TrialLog()
    points, asked = drive(front.tune(plan(**changes), log), error)
    return points, log, asked


def cost(requests):
    return sum(len(request.sample) * request.budgets[-1] for request in requests)


@pytest.fixture(scope="module")
def raced():
    return tune(trials=600)


def test_nsga2_finds_each_budgets_own_best(raced):
    for point in raced[0]:
        assert point.config.sigma0 == pytest.approx(BEST_SIGMA[point.budget], abs=0.07)
        assert point.config.mirrored and 0.003 < point.config.c1 < 0.03
        assert (point.against_default.verdict, point.dominated) == ("better", False)


def test_no_run_is_asked_for_twice(raced):
    runs = Counter(
        (request.config, budget, request.sample.instances, number)
        for request in raced[2]
        for budget in request.budgets
        for number in request.sample.numbers
    )
    assert set(runs.values()) == {1}
    assert raced[1].count == 600


def test_one_pass_serves_several_budgets_only_without_a_threshold(raced):
    shared = {request.config.threshold for request in raced[2] if len(request.budgets) > 1}
    assert shared == {False}


def test_racing_costs_a_fraction_of_the_plain_protocol():
    _, _, few = tune(trials=200)
    _, log, many = tune(trials=200, racing=False)
    assert [(t.number, t.runs) for t in log.trials] == [(n, 128) for n in range(1, 201)]
    assert cost(few) < cost(many) / 2


def test_a_search_is_fixed_by_its_seed():
    first, again, other = (tune(seed=seed, trials=90)[1].trials for seed in (1, 1, 2))
    assert first == again != other


def test_what_excels_only_on_the_searchs_instances_is_not_chosen_or_reported():
    def overfitted(config, budget, sample):
        is_search = 0 in sample.instances
        return 2 if config == CMAConfig() else config.sigma0 if is_search else 3

    points, log, _ = tune(overfitted)
    assert min(trial.scores.utility for trial in log.trials) < 0.1
    assert [(p.config, p.against_default.own.value.utility, p.dominated) for p in points] == [
        (CMAConfig(), 2, False),
        (CMAConfig(), 2, True),
    ]


def test_a_function_that_every_configuration_solves_is_no_trouble():
    points, _, _ = tune(lambda *_: 0.0, trials=50)
    assert {point.against_default.verdict for point in points} == {"no measurable difference"}


def test_the_thesis_methods_spend_equally_and_only_the_mies_moves_numbers():
    def error(config, budget, sample):
        return 1 + (not config.active) + config.elitist + abs(config.parent_ratio - 0.4)

    found = {m: tune(error, method=m, budgets=(40,)) for m in ("ga", "mies", "two-stage")}
    assert len({sum(t.runs for t in log.trials) for _, log, _ in found.values()}) == 1
    for method, ((point,), log, _) in found.items():
        assert len({trial.config for trial in log.trials}) == 120
        assert point.config.active and not point.config.elitist
        best = 0.5 if method == "ga" else 0.4
        assert point.config.parent_ratio == pytest.approx(best, abs=0.02)
    stages = found["two-stage"][1].trials
    assert {trial.config.parent_ratio for trial in stages[:60]} == {0.5}
    assert len({trial.config.structure for trial in stages[60:]}) == 1


def test_a_knock_out_puts_the_best_first_and_gives_only_the_best_all_runs():
    configs = [CMAConfig(sigma0=k / 12) for k in range(12, 0, -1)]
    race = elimination_race(configs, 10, Sample.of(range(32), 1), Ranking(), (1 / 16, 1 / 4))
    finishes, _ = drive(race, lambda config, *_: config.sigma0)
    assert list(finishes) == configs[::-1]
    assert [len(finish.runs) for finish in finishes.values()] == [32] * 4 + [8] * 8


@pytest.mark.parametrize("instances", [1, 2, 5, 7, 32, 128])
def test_rounds_cover_a_sample_and_treat_instances_alike(instances):
    for runs in (1, 2, 3, 10, 100):
        stretches = rounds(Sample.of(range(instances), runs), (1 / 25, 1 / 8, 1 / 3, 1 / 2))
        assert [n for a, b in stretches for n in range(a, b)] == list(range(instances * runs))
        assert all(a < b and (b < instances or b % instances == 0) for a, b in stretches)


def test_a_budget_that_gains_nothing_on_a_smaller_one_keeps_being_searched():
    def plateau(config, budget, sample):
        return (1 + config.sigma0) * (1 + budget / 10)

    def late_trials(racing):
        trials = tune(plateau, trials=240, racing=racing)[1].trials
        return sum(trial.budget == 40 and trial.generation > 2 for trial in trials)

    assert late_trials(racing=True) > 3 * late_trials(racing=False)


def test_refinement_moves_towards_a_step_size_that_the_searchs_instances_hide():
    def misleading(config, budget, sample):
        best = 0.3 if 0 in sample.instances else 0.7
        return 1 + (config.sigma0 - best) ** 2

    sizes = {"budgets": (10,), "trials": 500, "search": Sample.of(range(2), 4)}
    (point,), log, _ = tune(misleading, **sizes)
    finalists = sorted(log.trials, key=lambda trial: trial.scores)[: front.FINALISTS]
    assert max(trial.config.sigma0 for trial in finalists) < 0.35
    assert point.config.sigma0 > 0.42


def test_refinement_sees_through_noise():
    rng, sizes = np.random.default_rng(0), plan(trials=4000)

    def noisy(config, budget, sample):
        return 5 + abs(config.sigma0 - 0.7) + rng.uniform(-1, 1, len(sample)) * 0.5

    start = dataclasses.replace(preset("paper/f21-40"), sigma0=0.3)
    found, asked = drive(refine(start, 40, sizes, after=sizes.final), noisy)
    assert found.sigma0 == pytest.approx(0.7, abs=0.1)
    assert (found.structure, found.population) == (start.structure, start.population)
    assert min(min(request.sample.numbers) for request in asked) == len(sizes.final)


def test_a_refinement_that_is_worse_does_not_replace_the_winner():
    def only_published_steps(config, budget, sample):
        return 1 if config.sigma0 == preset("paper/f21-10").sigma0 else 2

    (point,), _, asked = tune(only_published_steps, budgets=(10,), trials=250)
    assert any(min(request.sample.numbers) >= 2 * len(plan().final) for request in asked)
    assert point.config.sigma0 == preset("paper/f21-10").sigma0
