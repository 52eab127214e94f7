"""What a search spends its iterations on."""

from simtune.study.schedule import Schedule, share_out_under_limits
from simtune.study.study import Study


def search_schedule(study: Study, iterations: int | None = None) -> Schedule:
    """Return the study's schedule, with what noisy limits need on top."""
    if not (study.is_random and study.output_constraints) or study.validation.iterations == 0:
        return study.schedule(iterations)
    return share_out_under_limits(
        iterations or study.optimizer.iterations,
        study.pool.seats,
        len(study.cases()),
        len(study.scenarios) or 1,
        study.validation.iterations,
    )
