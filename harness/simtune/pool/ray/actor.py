"""The Ray actors: processes that each keep one worker alive."""

import contextlib
import os
import pickle
import sys
import threading
import time
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from simtune.core.errors import JobError
from simtune.files.frozen_model import unpack
from simtune.pool.logs import take_tail
from simtune.pool.ray import channel
from simtune.pool.scratch import scratch_folder
from simtune.pool.worker import Reply, Responder, Worker
from simtune_bridge.processes import orphans, system

OUTPUT_BYTES = 2**16  # of a node's log, sent to the driver with each reply


@dataclass(frozen=True)
class Launch:
    """A worker, and what its actor needs in order to run it as the driver's own process would."""

    worker: bytes  # pickled, since only the actor may import the user's code
    log: Path
    folder: Path
    import_path: list[str]
    variables: dict[str, str | None]
    user: str  # who runs the job


class Actor:
    """The actor that holds one worker on the driver's machine."""

    def start(self, launch: Launch) -> Reply:
        try:
            orphans.sweep()  # the last engine of this seat may still hold its licence
            self.responder = Responder(self._set_up(launch))
        except Exception as error:
            return Reply("fatal", JobError(f"A worker could not be set up: {error!r}"))
        return self.responder.start()

    def run(self, task: Any, receipt: Path | None) -> Reply:
        return self.responder.run(task, receipt)

    def close(self) -> Reply:
        return self.responder.close()

    def _set_up(self, launch: Launch) -> Worker:
        """Take on the driver's variables, import path and folder, and unpickle the worker."""
        for name, value in launch.variables.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value
        sys.path[:] = dict.fromkeys([*launch.import_path, *sys.path])
        os.chdir(launch.folder)
        _print_to(launch.log)
        worker: Worker = pickle.loads(launch.worker)
        return worker


class NodeActor(Actor):
    """The actor that holds one worker on a cluster's node.

    It writes only to its own node, and sends its output to the driver with each reply.
    """

    def __init__(self, model_archive: channel.ModelArchive, archive: list[Any]) -> None:
        self.model_archive = model_archive
        (self.archive,) = archive  # in a list, Ray leaves it unfetched
        self.log = Path(os.devnull)
        self.undo = contextlib.ExitStack()
        threading.Thread(target=_end_with_parent, args=[os.getppid()], daemon=True).start()

    def start(self, launch: Launch) -> Reply:
        return self._with_output(super().start(launch))

    def run(self, task: Any, receipt: Path | None) -> Reply:
        return self._with_output(super().run(task, None))

    def close(self) -> Reply:
        with self.undo:
            return self._with_output(super().close())

    def _set_up(self, launch: Launch) -> Worker:
        import ray  # the driver imports this module too, and must stay free of Ray

        scratch = self.undo.enter_context(scratch_folder(f"{self.model_archive.scratch.name}-node"))
        self.log = scratch / launch.log.name
        sys.path[:] = _import_path_on_node(launch)
        os.chdir(launch.folder if system.is_protected(launch.folder, launch.user) else scratch)
        _print_to(self.log)
        if self.model_archive.file:
            unpack(lambda: ray.get(self.archive), scratch)
        worker: Worker = pickle.loads(launch.worker)
        worker.move_to(scratch, self.log)
        return worker

    def _with_output(self, reply: Reply) -> Reply:
        with contextlib.suppress(OSError):
            return replace(reply, output=take_tail(self.log, OUTPUT_BYTES))
        return reply


def _import_path_on_node(launch: Launch) -> list[str]:
    """Add those of the driver's folders that no other user of this node can write or make."""
    own = [entry for entry in sys.path if entry and entry != Path(entry).anchor]
    safe = [entry for entry in launch.import_path if system.is_protected(Path(entry), launch.user)]
    return list(dict.fromkeys([*own, *safe]))


def _end_with_parent(raylet: int) -> None:
    """Exit once the raylet has died.

    Ray takes a raylet that is dead but not yet reaped for alive, and would keep the licence.
    """
    while os.getppid() == raylet:
        time.sleep(1)
    os._exit(1)


def _print_to(file: Path) -> None:
    log = file.open("a", buffering=1, encoding="utf-8", errors="replace")
    os.dup2(log.fileno(), 1)
    os.dup2(log.fileno(), 2)
    sys.stdout = sys.stderr = log
