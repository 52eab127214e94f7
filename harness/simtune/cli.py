"""The command line. Each command imports its job late, so that help and errors come at once."""

import dataclasses
import json
import sys
import time
from pathlib import Path
from typing import Annotated, Any, TextIO

import typer

import simtune
from simtune.core.errors import SimtuneError, StudyError, printable

app = typer.Typer(
    help="Calibrate slow simulations with CMA-ES, and never lose one.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 100},
)
reproduce = typer.Typer(
    help="Repeat a publication's experiments, beside its printed figures.", no_args_is_help=True
)
app.add_typer(reproduce, name="reproduce")

WATCH_SECONDS = 2
NOTHING_FEASIBLE = 3  # an exit code
INTERRUPTED = 130  # the exit code after Ctrl-C

StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="The study file.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The results folder. Default: under runs/, by study and job."),
]
Assignments = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a setting, like pool.workers=2."),
]
Quick = Annotated[bool, typer.Option("--quick", help="A small version, to try it out.")]
AcceptChange = Annotated[
    bool,
    typer.Option("--accept-model-change", help="Resume although the model's files have changed."),
]
FrozenModel = Annotated[
    bool,
    typer.Option("--frozen-model", help="Resume with the model as it was when the job began."),
]


@app.command()
def run(
    study: StudyFile,
    out: Out = None,
    set_: Assignments = None,
    accept: AcceptChange = False,
    frozen: FrozenModel = False,
) -> None:
    """Optimise; the same command again resumes, and more iterations extend."""
    overrides = _checked_overrides(study, set_)
    _print_result(
        simtune.run(
            study, out, overrides=overrides, accept_model_change=accept, frozen_model=frozen
        )
    )


@app.command()
def resume(
    folder: Folder,
    set_: Assignments = None,
    accept: AcceptChange = False,
    frozen: FrozenModel = False,
) -> None:
    """Go on with an interrupted job from its folder."""
    overrides = _overrides(set_)
    _print_result(
        simtune.resume(folder, overrides=overrides, accept_model_change=accept, frozen_model=frozen)
    )


@app.command()
def status(
    folder: Folder,
    watch: Annotated[bool, typer.Option("--watch", help="Refresh until the job ends.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON.")] = False,
) -> None:
    """Show progress, the best value, failures, busy seats and time left."""
    while True:
        current = simtune.status(folder)
        if watch and not as_json and sys.stdout.isatty():
            print("\033[2J\033[H", end="")  # clear the screen
        _say(json.dumps(dataclasses.asdict(current)) if as_json else current.summary())
        if not watch or current.state != "running":
            return
        time.sleep(WATCH_SECONDS)


@app.command()
def check(study: StudyFile, out: Out = None, set_: Assignments = None) -> None:
    """Try a study: does it start, what will it cost, does each parameter matter?"""
    overrides = _checked_overrides(study, set_)
    simtune.check(study, out, say=_say, overrides=overrides)


@app.command()
def landscape(
    study: StudyFile,
    out: Out = None,
    set_: Assignments = None,
    accept: AcceptChange = False,
    frozen: FrozenModel = False,
) -> None:
    """Sample the problem, and rank the BBOB functions by how much they resemble it."""
    overrides = _checked_overrides(study, set_)
    _print_result(
        simtune.landscape(
            study, out, overrides=overrides, accept_model_change=accept, frozen_model=frozen
        )
    )


@app.command()
def tune(study: StudyFile, out: Out = None, set_: Assignments = None) -> None:
    """Tune CMA-ES on reference functions, and write a preset for each budget."""
    overrides = _checked_overrides(study, set_)
    _print_result(simtune.tune(study, out, overrides=overrides))


@app.command()
def transfer(
    study: StudyFile,
    out: Out = None,
    set_: Assignments = None,
    accept: AcceptChange = False,
    frozen: FrozenModel = False,
) -> None:
    """Find look-alike functions, tune on them, and compare the tuned sets on the simulator."""
    overrides = _checked_overrides(study, set_)
    _print_result(
        simtune.transfer(
            study, out, overrides=overrides, accept_model_change=accept, frozen_model=frozen
        )
    )


@reproduce.command()
def paper(
    quick: Quick = False,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The results folder. Default: runs/paper.")
    ] = None,
    set_: Assignments = None,
) -> None:
    """Thomaser et al. (2023): its figures and claims, on our braking model."""
    _say(simtune.reproduce_paper(out, quick=quick, overrides=_overrides(set_)).summary())


@reproduce.command()
def thesis(
    quick: Quick = False,
    dimension: Annotated[
        list[int] | None,
        typer.Option(metavar="N", help="Repeat it for several. Default: 2, 3 and 5."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The results folder. Default: runs/thesis.")
    ] = None,
    set_: Assignments = None,
) -> None:
    """Lubben (2017): common variants, GA, MIES and two stages on the 24 BBOB functions."""
    overrides = _overrides(set_)
    result = simtune.reproduce_thesis(out, quick=quick, dimensions=dimension, overrides=overrides)
    _say(result.summary())


@app.command()
def report(
    folder: Folder,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write it. Default: beside the results."),
    ] = None,
) -> None:
    """Write one offline HTML report of a job, finished or not."""
    _say(simtune.report(folder, out))


@app.command()
def init(
    kind: Annotated[str, typer.Argument(help="A kind of simulator, like python or simulink.")],
    folder: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to write it.")] = Path(),
) -> None:
    """Write a commented starter study."""
    _say(f"Wrote {', '.join(map(str, simtune.init(kind, folder)))}.")
    _say(f"Edit it, try it with `simtune check {folder / 'study.toml'}`, then `simtune run` it.")


def _checked_overrides(study: Path, assignments: list[str] | None) -> dict[str, object]:
    """Parse `--set`, and check the study before a job's slow imports delay an error in it."""
    overrides = _overrides(assignments)
    simtune.read_study(study, overrides)
    return overrides


def _print_result(result: Any) -> None:
    """Print a job's summary, and fail if it is a run that has nothing to recommend."""
    _say(result.summary())
    if hasattr(result, "recommendation") and not result.is_feasible:
        raise typer.Exit(NOTHING_FEASIBLE)


def _overrides(assignments: list[str] | None) -> dict[str, object]:
    from simtune.study.reading import parse_overrides

    return parse_overrides(assignments or [])


def _say(text: object, stream: TextIO | None = None) -> None:
    """Print text with whatever the stream cannot show escaped."""
    stream = stream or sys.stdout
    encoding = stream.encoding or "utf-8"  # an ASCII terminal must not fail a finished job
    shown = printable(str(text)).encode(encoding, "backslashreplace").decode(encoding)
    print(shown, file=stream, flush=True)


def main() -> None:
    """Run the command line, and turn simtune's errors into a message and an exit code."""
    try:
        app()
    except SimtuneError as error:
        _say(error, sys.stderr)
        sys.exit(2 if isinstance(error, StudyError) else 1)
    except SystemExit as ending:
        if ending.code == INTERRUPTED:
            print("Stopped. Nothing stored is lost; the same command resumes.", file=sys.stderr)
        raise
