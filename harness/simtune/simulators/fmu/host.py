"""The process that simulates an FMU. It reads an experiment, and then one request at a time.

Each simulation runs in a fresh copy of this process. A fresh instance is not enough: what a library
leaves in its process would reach the next result, and OpenModelica's FMUs leak a thread key for
each instance, which crashes a process after about 1,000. The worker itself is not copied, since a
fork is unsafe among the threads of Ray or of the user's program.
"""

import contextlib
import os
import pickle
import sys
from typing import IO

from simtune.core.failures import SimulationFailed, SimulatorLost
from simtune.simulators.fmu.stepping import Experiment, StartValues, simulate
from simtune_bridge.processes import system

CAN_FORK = sys.platform != "win32"  # without it, each simulation needs a new host


def send(stream: IO[bytes], message: object) -> None:
    stream.write(pickle.dumps(message))
    stream.flush()


def serve() -> None:
    """Read the experiment from standard input, and then answer each request until it closes."""
    # The FMU may print or read, so the standard streams must not carry the messages.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with contextlib.suppress(EOFError):
        experiment = pickle.load(requests)
        send(replies, "ready")
        while True:
            send(replies, _answer_in_a_copy(experiment, pickle.load(requests)))


def _answer(experiment: Experiment, start_values: StartValues) -> object:
    """Return the outputs, or the exception for the worker to raise."""
    try:
        return simulate(experiment, start_values)
    except Exception as error:  # FMPy raises the base class
        return SimulationFailed(str(error) or repr(error))


def _answer_in_a_copy(experiment: Experiment, start_values: StartValues) -> object:
    try:
        return system.call_in_a_copy(lambda: _answer(experiment, start_values))
    except ChildProcessError as death:
        return SimulatorLost(f"the FMU ended its process ({death})")


if __name__ == "__main__":
    serve()
