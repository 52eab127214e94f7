"""All 4,608 structures of Lubben (2017), through ask/tell, across a resume and in a batch."""

import itertools

import pytest

from simtune_optimizer.batch import run_batch
from simtune_optimizer.cmaes import CMAES
from simtune_optimizer.presets import preset
from tests.optimizer.runs import box, finish, sphere


@pytest.mark.parametrize("last_digits", ["".join(pair) for pair in itertools.product("012", "012")])
def test_every_structure(last_digits):
    budget = {"iterations": 12, "seats": 5}  # a generation of 7 takes two iterations
    for seed, digits in enumerate(itertools.product("01", repeat=9)):
        structure = "".join(digits) + last_digits
        config = preset(structure, dimension=3)
        assert config.structure == structure
        first, resumed = (CMAES(*box(3), config, seed=seed, **budget) for _ in range(2))
        for _ in range(3 + seed % 2):
            first.tell(sphere(first.ask()))
        resumed.restore(first.state())
        assert all(len(x) <= 5 and abs(x).max() <= 5 for x in finish(resumed, sphere))
        assert 11 <= resumed.iteration <= 12
        batch = run_batch(sphere, *box(3), config, seeds=[seed + 1, seed], **budget)
        found = batch.best_value[1], batch.evaluations[1]
        assert found == (resumed.best.value, resumed.evaluations), structure
