"""The Ray actor: a process that keeps one worker alive."""

import os
import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from simtune.errors import JobError
from simtune.pool.worker import Reply, Responder


@dataclass(frozen=True)
class Launch:
    """A worker, and what makes its actor feel like the driver's own process."""

    worker: bytes  # pickled, since only the actor may import the user's code
    log: Path
    folder: Path
    import_path: list[str]
    variables: dict[str, str | None]


class Actor:
    def start(self, launch: Launch) -> Reply:
        try:
            _settle_in(launch)
            self.responder = Responder(pickle.loads(launch.worker))
        except Exception as error:
            return Reply("fatal", JobError(f"A worker could not be set up: {error!r}"))
        return self.responder.start()

    def run(self, task: Any, receipt: Path | None) -> Reply:
        return self.responder.run(task, receipt)

    def close(self) -> Reply:
        return self.responder.close()


def _settle_in(launch: Launch) -> None:
    for name, value in launch.variables.items():
        os.environ.pop(name, None)
        if value is not None:
            os.environ[name] = value
    sys.path[:] = dict.fromkeys([*launch.import_path, *sys.path])
    os.chdir(launch.folder)
    log = launch.log.open("a", buffering=1, encoding="utf-8", errors="replace")
    os.dup2(log.fileno(), 1)
    os.dup2(log.fileno(), 2)
    sys.stdout = sys.stderr = log
