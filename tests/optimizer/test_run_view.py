"""`RunView` is the only way by which Python code changes a run."""

import numpy as np
import pytest

from simtune_optimizer.config import CMAConfig
from simtune_optimizer.kernels import state
from simtune_optimizer.kernels.run_view import RunView


@pytest.fixture
def memory():
    settings = state.settings_record(CMAConfig(), dimension=3, seats=6, budget=10)
    return state.allocate(settings, np.zeros(3), np.ones(3), np.arange(8, dtype=np.uint64))


def test_no_attribute_can_be_written_through(memory):
    view = RunView(memory)
    for name in ("mean", "best_point", "covariance", "factor", "points", "values"):
        with pytest.raises(ValueError, match="read-only"):
            getattr(view, name)[0] = 1
    for record, field in ((view.record, "sigma"), (view.settings, "sigma0")):
        with pytest.raises(ValueError, match="read-only"):
            record[field] = 1


def test_a_change_reaches_only_its_own_run_and_shows_in_the_view(memory):
    view = RunView(memory, group=1, lane=2)
    view.set_sigma(0.5)
    view.set_covariance(np.diag([16.0, 4.0, 1.0]))
    view.move_scale_into_sigma(4.0)
    assert view.record["sigma"] == 2
    assert np.array_equal(view.covariance, np.diag([1, 1 / 4, 1 / 16]))
    assert memory.groups.runs["sigma"].tolist() == [[0, 0, 0, 0], [0, 0, 2, 0]]
    assert np.argwhere(memory.groups.covariance.any(axis=(1, 2))).tolist() == [[1, 2]]
