"""`simtune reproduce paper`: the study of Thomaser et al. (2023), on our braking model."""

from pathlib import Path

from simtune.core.errors import StudyError
from simtune.jobs.reproduce.paper_fronts import REFERENCES, score_fronts
from simtune.jobs.reproduce.paper_result import FRONTS, TRANSFER_FOLDER, PaperResult, read_paper
from simtune.jobs.transfer.job import KIND as TRANSFER
from simtune.runtime.job import JobKind, JobOptions
from simtune.runtime.opening import open_job
from simtune.store.entries import STAGE
from simtune.study.reading import Overrides, read_study
from simtune.study.study import Study

EXPERIMENT = {
    "simulator.kind": "braking",
    "objective.output": "distance",
    "landscape.samples": 16_384,
    "landscape.scaling": "minmax",
    "landscape.resamples": 5,
    "transfer.references": 0,  # the paper's own choice, whatever is nearest here
    "transfer.functions": REFERENCES,
    "transfer.budgets": (40, 140),
    "transfer.runs": 10,
}
QUICK = {
    "landscape.samples": 256,
    "tuning.trials": 96,
    "tuning.runs": 8,
    "tuning.unseen_instances": 10,
    "transfer.budgets": (10, 20),
    "transfer.runs": 2,
}


def reproduce_paper(
    out: str | Path | None = None,
    *,
    quick: bool = False,
    overrides: Overrides | None = None,
    progress: bool = True,
) -> PaperResult:
    """Repeat the paper's experiments and judge its claims. The same call again resumes."""
    settings = EXPERIMENT | QUICK if quick else EXPERIMENT
    study = read_study(Study(), {**settings, **(overrides or {})})
    folder = out or Path("runs", "paper-quick" if quick else "paper")
    return _carry_out(study, Path(folder), JobOptions(progress=progress))


def _carry_out(study: Study, folder: Path, options: JobOptions) -> PaperResult:
    if not set(REFERENCES) <= set(study.transfer.functions):
        raise StudyError(f"transfer.functions: the paper's claims need {list(REFERENCES)}")
    with open_job(KIND, study, folder, options) as job:
        if not job.is_finished:
            job.store.put(FRONTS, None)
            job.store.put(STAGE, TRANSFER_FOLDER)
            stage = study.model_copy(update={"report": False})
            transfer = TRANSFER.carry_out(stage, job.folder / TRANSFER_FOLDER, job.stage_options)
            job.store.put(FRONTS, score_fronts(transfer))
            job.record_progress("stage", 1, 1)
        return read_paper(job.store)


def _write_report(folder: Path, out: Path) -> Path:
    from simtune.jobs.reproduce.paper_page import build_page  # matplotlib is slow to load
    from simtune.reporting.report import write_report

    return write_report(folder, out, build_page)


KIND = JobKind(
    name="reproduce paper",
    sections=(),  # the transfer study inside it guards the results
    has_results=lambda store: True,
    carry_out=_carry_out,
    read=read_paper,
    write_report=_write_report,
)
