"""The job: gather the sample, analyse it, and export both."""

from pathlib import Path

from simtune.errors import StudyError
from simtune.jobs.default_folder import default_folder
from simtune.jobs.job import JobKind, JobOptions, open_job, stored_study
from simtune.jobs.monitor import open_monitor
from simtune.jobs.simulating import export
from simtune.landscapes.analysis import analyse
from simtune.landscapes.result import ANALYSIS, LandscapeResult, export_analysis, read_landscape
from simtune.landscapes.sampling import simulate_samples, store_table
from simtune.landscapes.table import read_table
from simtune.store.database import Database
from simtune.store.evaluations import EvaluationLog
from simtune.study.reading import Overrides, read_study
from simtune.study.study import PROBLEM, Study
from simtune_models.bbob.problems import DIMENSIONS


def landscape(
    study: str | Path | Study,
    out: str | Path | None = None,
    *,
    overrides: Overrides | None = None,
    accept_model_change: bool = False,
    frozen_model: bool = False,
    progress: bool = True,
) -> LandscapeResult:
    """Rank the BBOB functions by likeness. The same call resumes, and more `samples` extend."""
    source, study = study, read_study(study, overrides)
    options = JobOptions(accept_model_change, frozen_model, progress)
    return _carry_out(study, Path(out or default_folder(source, study, KIND.name)), options)


def _carry_out(study: Study, folder: Path, options: JobOptions) -> LandscapeResult:
    table = study.landscape.table
    if not table:
        study.require_simulator()
    if len(study.free) not in DIMENSIONS:
        raise StudyError(
            f"A landscape needs from {DIMENSIONS[0]} to {DIMENSIONS[-1]} [parameters], as the BBOB "
            f"functions do, and the study has {len(study.free)} that are not frozen."
        )
    _refuse_what_is_for_runs(study)
    rows = read_table(table, study) if table else []
    if not table:
        study.require_simulator().preflight()
    with open_job(KIND, study, folder, options) as job:
        try:
            if not job.is_finished:
                job.database.put(ANALYSIS, None)  # it belongs to a smaller sample or other settings
                with open_monitor(job.folder, visible=options.progress) as monitor:
                    if table:
                        store_table(job, rows)
                    else:
                        simulate_samples(job, monitor)
                    export(job)
                    job.database.put(ANALYSIS, analyse(job, monitor))
        finally:
            export(job)
            export_analysis(job)
        return read_landscape(job.database)


def _refuse_what_is_for_runs(study: Study) -> None:
    """A design is fixed in advance, so `[validation]` and `warm_start` simply do not concern it."""
    if study.stop.deadline is not None:
        raise StudyError(
            "stop.deadline: a landscape needs its whole sample. Choose its size with "
            "landscape.samples, and add --set 'stop={}'."
        )
    if study.landscape.table and study.output_constraints:
        raise StudyError(
            "constraints: only the objective is read from landscape.table, so limits on outputs "
            "cannot be judged. Add --set 'constraints={}'."
        )


def _has_simulations(database: Database) -> bool:
    """A changed table is simply read again, since nothing in the folder was costly."""
    return not stored_study(database).landscape.table and EvaluationLog(database).has_results()


KIND = JobKind(
    name="landscape",
    sections=("seed", *PROBLEM, "landscape"),
    has_results=_has_simulations,
    carry_out=_carry_out,
    read=read_landscape,
    simulates=lambda study: not study.landscape.table,
    inputs=lambda study: [study.landscape.table] if study.landscape.table else [],
)
