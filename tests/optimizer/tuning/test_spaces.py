import numpy as np
import pytest

from simtune_optimizer.presets import PRESET_NAMES, preset
from simtune_optimizer.tuning.evolution import COMMON_VARIANTS
from simtune_optimizer.tuning.spaces import PaperSpace, ThesisSpace
from simtune_optimizer.tuning.variables import Choice, Integer, Real
from tests.optimizer.tuning.stand_ins import plan

SIZES = [(2, 1, 6), (5, 1, 5000), (3, 2, 3), (10, 3, 2), (30, 30, 1), (30, 30, 2), (100, 4, 1)]


def draw(variables, rng):
    """A point of the space, often on its boundary."""

    def one(v):
        if isinstance(v, Choice):
            return v.options[rng.integers(len(v.options))]
        unit = np.clip(rng.uniform(-0.5, 1.5), 0, 1)
        return (
            round(v.low + unit * (v.high - v.low)) if isinstance(v, Integer) else v.from_unit(unit)
        )

    return {v.name: one(v) for v in variables}


@pytest.mark.parametrize(("dimension", "seats", "budget"), SIZES)
def test_every_point_is_a_configuration_that_fills_the_seats_and_fits(dimension, seats, budget):
    rng, paper = np.random.default_rng(0), PaperSpace(seats)
    configs = [paper.config(draw(paper.variables, rng), budget) for _ in range(200)]
    for wide in (False, True):
        thesis = ThesisSpace(plan(dimension=dimension, seats=seats, wide=wide), budget)
        configs += [thesis.config(draw(thesis.variables, rng)) for _ in range(200)]
        configs += map(thesis.textbook.with_structure, COMMON_VARIANTS)
    for config in configs:
        config.check(dimension, seats, budget)
        assert config.population % seats == 0


def test_the_thesis_starts_at_its_defaults_and_scales_rates_by_the_candidates_own_formula():
    space = ThesisSpace(plan(dimension=30, seats=30), 140)
    # At a population of 30 in 30 dimensions the formulas give c1 = 0.00202 and cc = 0.1240.
    config = space.config(space.start | {"c1": 1.3, "cc": 0.7, "csigma": 2, "damping": 0.5})
    found = (config.c1 / 1.3, config.cc / 0.7, config.csigma / 2, config.damping / 0.5)
    assert found == pytest.approx((0.00202, 0.1240, 0.2439, 1.2439), rel=2e-3)
    serial = ThesisSpace(plan(dimension=5, seats=1), 5000)
    assert serial.config(serial.start) == preset("00000000000", dimension=5)


def test_a_setting_without_effect_makes_no_new_configuration():
    space = ThesisSpace(plan(), 40)
    idle = {"tpa_factor": 2.0, "threshold_start": 2.0, "ipop_factor": 3.0}
    assert space.config(space.start | idle) == space.config(space.start)
    bipop = space.config(space.start | idle | {"restart": "bipop", "bipop_factor": 1.5})
    assert (bipop.ipop_factor, bipop.bipop_factor) == (2, 1.5)


def test_the_papers_rows_are_points_of_its_space():
    space = PaperSpace(30)
    rows = [preset(name) for name in PRESET_NAMES if name.startswith("paper/f")]
    for (values, budget), row in zip(space.published(), rows, strict=True):
        assert vars(space.config(values, budget)) == pytest.approx(vars(row))
        assert all(
            v.low <= values[v.name] <= v.high for v in space.variables if isinstance(v, Real)
        )
