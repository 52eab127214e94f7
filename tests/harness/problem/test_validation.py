import json
import random
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import simtune
from tests.harness.problem.models import Model, bowl
from tests.harness.studies import repeatable

SEEDED = {"seed_input": "seed"}


def chaos(p):
    """A standard normal number that any change of the inputs draws anew."""
    return random.Random(repr(p)).gauss(0, 1)


def test_the_gain_is_the_paired_t_test_on_seeds_that_chose_nothing():
    model = Model(lambda p: bowl(p) + 0.2 * chaos(p), SEEDED)
    result = model.run(report=True)
    assert len(model.calls) <= 1 + 20 * 12 and result.evaluations.iteration.max() == 20
    runs = result.simulations.merge(result.evaluations, left_on="evaluation", right_on="id")
    search, selection, confirmation = (
        runs[runs.iteration_x.between(*span)] for span in [(0, 18), (19, 19), (20, 20)]
    )
    assert set(search.seed) == {1} and set(runs.role[len(search) :]) == {"validation"}
    assert {1, *selection.seed}.isdisjoint(confirmation.seed)
    assert set(selection["x.a"]) - set(search["x.a"])  # the mean, which is new

    def values(parameters):
        return [model.function(parameters | {"seed": int(s)}) for s in confirmation.seed.unique()]

    best, baseline = values(result.best.parameters), values(model.study.baseline)
    gain, interval = result.gain, stats.ttest_rel(baseline, best).confidence_interval()
    assert (result.best.objective, result.baseline.objective) == pytest.approx(
        (np.mean(best), np.mean(baseline))
    )
    assert (gain.low, gain.high) == pytest.approx(interval) and gain.low > 0
    assert result.best.objective > search.objective_x.min()
    written = json.loads(Path("out/best.json").read_text())
    assert (written["objective"], written["gain"]["low"]) == (result.best.objective, gain.low)
    assert simtune.status("out").best == result.best.objective
    for text in (result.summary(), Path("out/report.html").read_text("utf-8")):
        assert f"95% interval {gain.low:.3g} to {gain.high:.3g}" in text


def test_pure_luck_shows_no_gain():
    gains, kept = [], []
    for seed in range(60):
        result = Model(chaos, SEEDED, iterations=3, seats=16, seed=seed).run(
            f"out{seed}", validation__iterations=2
        )
        gains.append(result.recommendation.validation.gain)
        kept.append(result.best.role == "baseline")
    # Had the selection's own seeds measured it, the mean would be near 0.9.
    assert abs(np.mean([gain.mean for gain in gains])) < 0.2
    assert sum(gain.low <= 0 <= gain.high for gain in gains) >= 51
    assert kept == [gain.mean <= 0 for gain in gains]


def lucky_at_the_limit(offset):
    """The search's seed understates the heat by `offset`."""
    return Model(
        lambda p: {"y": bowl(p), "heat": p["a"] + offset * (p["seed"] != 1)},
        SEEDED,
        seats=30,
        objective={"output": "y"},
        constraints={"cool": {"output": "heat", "at_most": 0.5}},
    )


def test_a_safer_finalist_wins_where_fresh_seeds_push_the_best_over_a_limit():
    result = lucky_at_the_limit(0.08).run()
    table = result.evaluations
    assert table.loc[table[table.feasible.eq(True)].objective.idxmin(), "x.a"] > 0.42
    assert 0.2 < result.best.parameters["a"] <= 0.42


@pytest.mark.parametrize(("seats", "iterations"), [(8, 30), (30, 20)])
def test_a_noisy_limit_costs_no_more_caution_than_its_noise_calls_for(seats, iterations):
    """The limit is at a = 0.5, the noise is 0.05, and the baseline is 50 times that away."""
    found = []
    for seed in range(10):
        model = Model(
            lambda p: {"y": bowl(p), "heat": p["a"] + 0.05 * chaos(p)},
            SEEDED,
            iterations,
            seats,
            seed=seed,
            parameters={name: {"lower": -2, "upper": 2, "default": -2} for name in "ab"},
            objective={"output": "y"},
            constraints={"cool": {"output": "heat", "at_most": 0.5}},
        )
        result = model.run(f"out{seed}")
        found.append(result.best.parameters["a"])
    assert 0.2 < np.median(found) < 0.5 and max(found) < 0.5 and sum(a > 0.1 for a in found) >= 9


def test_what_fresh_seeds_show_to_be_infeasible_is_withdrawn():
    model = lucky_at_the_limit(5)
    model.stop_at = {400}
    with pytest.raises(KeyboardInterrupt):
        model.run()
    assert json.loads(Path("out/best.json").read_text())["validated"] is False
    result = model.run(report=True)
    assert not result.is_feasible and not list(Path("out").glob("best.*"))
    assert simtune.status("out").best is None
    assert "On fresh seeds the best finalist is not feasible: heat is" in result.summary()


def test_seeds_that_fail_are_left_out_and_counted():
    def model(p):
        assert p["seed"] % 3 or p["a"] == 0
        return bowl(p) + 0.01 * chaos(p)

    gain = Model(model, SEEDED).run().gain
    assert (gain.seeds, gain.failed_seeds) == (4, 2) and "it failed on 2 more" in str(gain)


def test_a_calibration_that_fails_far_more_often_than_the_baseline_is_not_recommended():
    def model(p):
        assert p["seed"] % 4 == 1 or p["a"] == 0
        return bowl(p) + 0.01 * chaos(p)

    result = Model(model, SEEDED, seats=30).run()
    assert result.best.role == "baseline"
    assert "seeds, and the baseline on 0. Keep the baseline." in result.summary()


def test_a_validation_that_fails_as_a_whole_stops_the_run_and_is_repeated():
    model = Model(lambda p: bowl(p) / (p["seed"] == 1), SEEDED)
    with pytest.raises(simtune.JobError, match="iteration 19 failed"):
        model.run()
    model.function = bowl
    mended = simtune.run(model.study, "out", accept_model_change=True, progress=False)
    assert repeatable(mended).equals(repeatable(model.run("clean")))


def test_more_iterations_search_on_and_validate_on_yet_other_seeds(caplog):
    model = Model(lambda p: bowl(p) + 0.2 * chaos(p), SEEDED, iterations=10)
    first = model.run()
    assert model.run(optimizer__iterations=11).best == first.best
    assert "must be 13 or more" in caplog.text
    longer = model.run(optimizer__iterations=16)
    assert repeatable(longer)[: len(first.records)].equals(repeatable(first))
    roles = longer.evaluations.groupby("iteration").role.first().str[0]
    assert "".join(roles) == "bssssssssvvssssvv"
    fresh = longer.simulations.query("seed > 1")
    assert fresh.groupby("seed").iteration.nunique().max() == 1
    assert len(model.calls) <= 1 + 16 * 12


def test_a_run_too_short_to_validate_says_so():
    result = Model(chaos, SEEDED, iterations=4).run()
    assert result.gain is None and "has not been validated" in result.summary()
