"""The driver's side of Ray: starts a host process, and starts another if that one dies."""

import contextlib
import logging
import os
import queue
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import IO, Any

import cloudpickle

from simtune.core.errors import JobError
from simtune.pool.ray import channel, environment
from simtune.pool.ray.actor import Launch
from simtune.pool.worker import Reply, Worker
from simtune_bridge.processes import system
from simtune_bridge.processes.guardian import GuardedProcess

log = logging.getLogger(__name__)

SILENT_SECONDS = 180  # a host that says nothing for so long has hung
START_ATTEMPTS = 3
MAX_FOLDER_BYTES = 39  # Ray's socket paths, 64 bytes longer, must fit the system's limit

Message = tuple[int | None, Reply]  # None: from the host itself, not from a worker


class RayBackend:
    """A `Backend` that passes each call to the Ray host, which it starts when first needed."""

    def __init__(self, config: channel.HostConfig, log_file: Path) -> None:
        self.config, self.log_file = config, log_file
        self.host: _HostProcess | None = None
        self.alive: set[int] = set()
        self.failed_starts = 0
        self.has_worked = False

    def start(self, worker_id: int, worker: Worker, log: Path) -> None:
        model_archive = self.config.model_archive
        pickled = cloudpickle.dumps(worker)
        variables = {} if model_archive else environment.replaced_variables()
        import_path = [str(Path(entry).absolute()) for entry in sys.path]
        self.host = self.host or _HostProcess(self.config, self.log_file)
        self.alive.add(worker_id)
        launch = Launch(pickled, log, Path.cwd(), import_path, variables, system.user_id())
        self._request("start", worker_id, launch)

    def run(self, worker_id: int, task: Any, receipt: Path | None) -> None:
        self._request("run", worker_id, task, receipt)

    def close(self, worker_id: int) -> None:
        self._request("close", worker_id)

    def kill(self, worker_id: int) -> None:
        self._request("kill", worker_id)
        self.alive.discard(worker_id)

    def replies(self, timeout: float) -> list[tuple[int, Reply]]:
        if self.host is None:
            time.sleep(timeout)
            return []
        replies = []
        for worker_id, reply in self.host.messages(timeout):
            if worker_id is not None:
                replies.append((worker_id, reply))
            elif reply.status == "ok":
                self.failed_starts, self.has_worked = 0, True
            else:
                return replies + self._lose_host(reply)
        return replies

    def shutdown(self) -> None:
        if self.host:
            self.host.end()
        self.host = None
        self.alive.clear()

    def _request(self, method: str, worker_id: int, *arguments: object) -> None:
        if self.host and worker_id in self.alive:
            self.host.requests.put((method, worker_id, *arguments))

    def _lose_host(self, reply: Reply) -> list[tuple[int, Reply]]:
        """End a dead host, and return an eviction for each worker. Raises if Ray cannot start."""
        had_started = self.host is not None and self.host.started
        evicted = [(worker_id, Reply("evicted", message="Ray died")) for worker_id in self.alive]
        self.shutdown()
        if not had_started:
            self.failed_starts += 1
        is_wrong_address = self.config.address and reply.value and not self.has_worked
        if is_wrong_address or self.failed_starts >= START_ATTEMPTS:
            raise JobError(f"{reply.value or 'Ray did not start.'} See {self.log_file}.")
        log.warning("Ray died; starting it again. See %s", self.log_file)
        return evicted


class _HostProcess:
    """The running Ray host, and the pipes to it.

    It runs under a guardian, so that all of a private Ray and its files go when the driver does.
    """

    def __init__(self, config: channel.HostConfig, log_file: Path) -> None:
        self.requests: queue.SimpleQueue[tuple[object, ...] | None] = queue.SimpleQueue()
        self.inbox: queue.SimpleQueue[Message] = queue.SimpleQueue()
        self.silence = 0.0  # seconds spent waiting, which a suspended driver does not add to
        self.started = False
        folder = _short_folder()
        if config.address:
            variables = environment.cluster_environment(config.address)
        else:
            variables = environment.private_environment(folder / "home")
        its_input, our_output = os.pipe()
        our_input, its_output = os.pipe()
        with log_file.open("ab") as errors:
            self.process = GuardedProcess(
                [sys.executable, "-P", "-m", "simtune.pool.ray.host"],
                cwd=folder,
                env=variables,
                stdin=its_input,
                stdout=its_output,
                stderr=errors,
                remove=folder,
            )
        os.close(its_input)
        os.close(its_output)
        self.requests.put((config, folder))
        # Threads do the blocking, so that a stalled host cannot stall the driver's deadlines.
        threading.Thread(
            target=self._write, args=[os.fdopen(our_output, "wb")], daemon=True
        ).start()
        threading.Thread(target=self._read, args=[os.fdopen(our_input, "rb")], daemon=True).start()

    def messages(self, timeout: float) -> list[Message]:
        """Wait up to `timeout` for messages, and return all. A long silence counts as a death."""
        messages: list[Message] = []
        with contextlib.suppress(queue.Empty):
            while True:
                messages.append(self.inbox.get(timeout=0 if messages else timeout))
        self.silence = 0.0 if messages else self.silence + timeout
        return messages if self.silence < SILENT_SECONDS else [(None, Reply("lost"))]

    def end(self) -> None:
        self.requests.put(None)
        self.process.kill()

    def _write(self, stream: IO[bytes]) -> None:
        with contextlib.suppress(BrokenPipeError), stream:
            while True:
                # All at once: after each write a busy driver makes this thread wait for the GIL.
                requests = [self.requests.get() for _ in range(self.requests.qsize() or 1)]
                if None in requests:
                    return
                channel.send(stream, *filter(None, requests))

    def _read(self, stream: IO[bytes]) -> None:
        with stream:
            for worker_id, reply in channel.receive(stream):
                self.started |= reply.status == "ok"
                self.inbox.put((worker_id, reply))
        self.inbox.put((None, Reply("lost")))


def _short_folder() -> Path:
    """Make a temporary folder whose path is short enough for Ray's sockets."""
    fits = len(os.fsencode(tempfile.gettempdir() + "/simtune-ray-12345678/r")) <= MAX_FOLDER_BYTES
    parent = None if fits else system.machine_temp()
    return Path(tempfile.mkdtemp(prefix="simtune-ray-", dir=parent))
