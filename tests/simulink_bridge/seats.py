"""One simulator on one seat, without a pool."""

import contextlib
import textwrap
from pathlib import Path

from simtune.simulators.base import Context


def write(name, code):
    path = Path(name).absolute()
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(code).strip() + "\n")
    return path


def write_function(body, signature="out = model(p)"):
    return write("model.m", f"function {signature}\n{textwrap.dedent(body)}\nend")


def context(defaults, timeout=None, output=None, seat=0, bounds=None, steps=None):
    scratch = Path("scratch").absolute()
    scratch.mkdir(exist_ok=True)
    log = Path(f"seat{seat}.log").absolute()
    return Context(
        defaults, bounds or {}, output, 7, timeout, seat, log, scratch, False, steps=steps or {}
    )


@contextlib.contextmanager
def started(settings, defaults, **options):
    simulator = settings.build(context(defaults, **options))
    try:
        simulator.start()
        yield simulator
    finally:
        simulator.close()


def start_error(settings, defaults=None, **options):
    """The exception with which the start fails."""
    try:
        with started(settings, defaults or {"x": 1.0}, **options):
            pass
    except Exception as error:
        return error
    raise AssertionError("the simulator started")
