"""`simtune landscape`: gather the sample, analyse it, and export both."""

from pathlib import Path

from simtune.core.errors import StudyError
from simtune.jobs.landscape.analysis import analyse
from simtune.jobs.landscape.result import ANALYSIS, LandscapeResult, export_analysis, read_landscape
from simtune.jobs.landscape.sampling import simulate_samples, store_table
from simtune.jobs.landscape.table import read_table
from simtune.runtime.default_folder import default_folder
from simtune.runtime.event_loop import open_event_loop
from simtune.runtime.job import JobKind, JobOptions
from simtune.runtime.opening import open_job
from simtune.search.exports import export
from simtune.store.store import Store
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
    _refuse_unsupported_settings(study)
    rows = read_table(table, study) if table else []
    if not table:
        study.require_simulator().preflight()
    with open_job(KIND, study, folder, options) as job:
        try:
            if not job.is_finished:
                job.store.put(ANALYSIS, None)  # it belongs to a smaller sample or other settings
                with open_event_loop(job.folder, visible=options.progress) as loop:
                    if table:
                        store_table(job, rows)
                    else:
                        simulate_samples(job, loop)
                    export(job)
                    job.store.put(ANALYSIS, analyse(job, loop))
        finally:
            export(job)
            export_analysis(job)
        return read_landscape(job.store)


def _refuse_unsupported_settings(study: Study) -> None:
    """Refuse a deadline, and limits on outputs that a table does not hold.

    A design is fixed in advance, so `[validation]` and `warm_start` simply do not concern it.
    """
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


def _has_simulations(store: Store) -> bool:
    """Tell whether the folder holds simulated results. A changed table is simply read again."""
    return not store.study().landscape.table and store.evaluations().has_results()


def _write_report(folder: Path, out: Path) -> Path:
    from simtune.jobs.landscape.page import build_page  # matplotlib is slow to load
    from simtune.reporting.report import write_report

    return write_report(folder, out, build_page)


KIND = JobKind(
    name="landscape",
    sections=("seed", *PROBLEM, "landscape"),
    has_results=_has_simulations,
    carry_out=_carry_out,
    read=read_landscape,
    write_report=_write_report,
    simulates=lambda study: not study.landscape.table,
    inputs=lambda study: [study.landscape.table] if study.landscape.table else [],
)
