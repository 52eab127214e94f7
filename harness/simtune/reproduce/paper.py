"""`simtune reproduce paper`: the study of Thomaser et al. (2023), on our braking model."""

from pathlib import Path

from simtune.errors import StudyError
from simtune.jobs.job import JobKind, JobOptions, open_job
from simtune.jobs.status import STAGE
from simtune.reproduce.paper_fronts import REFERENCES, score_fronts
from simtune.reproduce.paper_result import FRONTS, TRANSFER_FOLDER, PaperResult, read_paper
from simtune.study.reading import Overrides, read_study
from simtune.study.study import Study
from simtune.transfers.job import KIND as TRANSFER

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
    study = read_study(Study(), {**EXPERIMENT, **(QUICK if quick else {}), **(overrides or {})})
    folder = out or Path("runs", "paper-quick" if quick else "paper")
    return _carry_out(study, Path(folder), JobOptions(progress=progress))


def _carry_out(study: Study, folder: Path, options: JobOptions) -> PaperResult:
    if not set(REFERENCES) <= set(study.transfer.functions):
        raise StudyError(f"transfer.functions: the paper's claims need {list(REFERENCES)}")
    with open_job(KIND, study, folder, options) as job:
        if not job.is_finished:
            job.database.put(FRONTS, None)
            job.database.put(STAGE, TRANSFER_FOLDER)
            stage = study.model_copy(update={"report": False})
            done = TRANSFER.carry_out(stage, job.folder / TRANSFER_FOLDER, job.stage_options)
            job.database.put(FRONTS, score_fronts(done))
            job.record_progress("stage", 1, 1)
        return read_paper(job.database)


KIND = JobKind(
    name="reproduce paper",
    sections=(),  # the transfer study inside it guards the results
    has_results=lambda database: True,
    carry_out=_carry_out,
    read=read_paper,
)
