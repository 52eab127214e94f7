"""From a study to a tuning plan, with every default filled in."""

import math

from simtune.core.errors import StudyError
from simtune.jobs.tune.tasks import SharedRunSettings
from simtune.simulators.bbob import BbobSettings
from simtune.simulators.mock import MockSettings
from simtune.study.stop_settings import ValidationSettings
from simtune.study.study import Study
from simtune.study.tuning_settings import MAX_DIMENSION
from simtune_optimizer.config import CMAConfig
from simtune_optimizer.tuning.plan import Plan
from simtune_optimizer.tuning.ranking import Ranking
from simtune_optimizer.tuning.runs import Sample

SPHERE = 1  # in the paper, what was tuned on it did best on the vehicle


def with_defaults(study: Study) -> Study:
    """Return the study with the defaults of `[tuning]` filled in.

    A tuning stores it in this form, so that a resume notices when a default has changed.
    """
    given, simulator = study.tuning, study.simulator
    is_nsga2 = given.method == "nsga2"
    is_mock = isinstance(simulator, MockSettings)
    if is_mock:
        trials = 48
    elif is_nsga2:
        trials = 2000 if given.racing else 10_000
    else:
        trials = 240
    defaults = {
        "functions": (simulator.function if isinstance(simulator, BbobSettings) else SPHERE,),
        "dimension": given.dimension or _count_parameters(study),
        "runs": 8 if is_mock else 100,  # the mock is for trying a study out
        "trials": trials,
        "ranking": "utility" if is_nsga2 else "ert",
    }
    missing = {name: value for name, value in defaults.items() if getattr(given, name) is None}
    return _as_searched(study).model_copy(update={"tuning": given.model_copy(update=missing)})


def make_plan(study: Study) -> tuple[Plan, SharedRunSettings]:
    """Return the plan of a study's tuning, and the settings that all its runs share."""
    tuning = with_defaults(study).tuning
    seats = study.pool.seats
    assert tuning and tuning.functions and tuning.dimension and tuning.runs and tuning.trials
    try:
        CMAConfig().check(tuning.dimension, seats, tuning.budgets[0])
    except ValueError as error:
        raise StudyError(f"tuning.budgets: {error}") from None
    target = tuning.target if tuning.ranking == "ert" else None
    first_unseen = tuning.instances[-1] + 1
    count = tuning.unseen_instances
    final_instances = range(first_unseen, first_unseen + count)
    validation_instances = range(first_unseen + count, first_unseen + 2 * count)
    plan = Plan(
        method=tuning.method,
        dimension=tuning.dimension,
        seats=seats,
        budgets=tuning.budgets,
        trials=tuning.trials,
        racing=tuning.racing,
        wide=tuning.ranges == "wide",
        ranking=Ranking(target),
        seed=study.seed,
        search=Sample.of(tuning.instances, tuning.runs),
        final=Sample.of(final_instances, math.ceil(tuning.runs / 2)),
        validation=Sample.of(validation_instances, tuning.runs),
    )
    return plan, SharedRunSettings(tuning.functions, tuning.dimension, seats, target, study.seed)


def _as_searched(study: Study) -> Study:
    """Return the study as CMA-ES sees it, with one seat for each candidate of a batch.

    Where a candidate takes several simulations, a batch is smaller than the pool.
    """
    batch_size = study.schedule().batch_size
    if batch_size == study.pool.seats:
        return study
    plain = {
        "objective": study.objective.model_copy(update={"replicates": 1}),
        "scenarios": {},
        "constraints": {},
        "validation": ValidationSettings(iterations=0),
        "pool": study.pool.model_copy(update={"seats": batch_size}),
    }
    return study.model_copy(update=plain)


def _count_parameters(study: Study) -> int:
    count = len(study.free)
    if not 2 <= count <= MAX_DIMENSION:
        raise StudyError(
            f"tuning.dimension: set it, from 2 to {MAX_DIMENSION}. "
            f"The study's number of free parameters, {count}, cannot stand in for it."
        )
    return count
