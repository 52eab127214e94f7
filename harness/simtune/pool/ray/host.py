"""The process that talks to Ray, on behalf of the driver. Run with `python -m`.

Ray reads its network settings at import, takes over signal handlers, and exits the process when
its control server dies. In a process of its own it is disposable, and the user's is left alone.
"""

import contextlib
import logging
import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import ray

from simtune.core.errors import JobError
from simtune.core.failures import LicenceRefused
from simtune.pool.ray import channel
from simtune.pool.ray.actor import Launch
from simtune.pool.ray.sites import Site, open_site
from simtune.pool.receipts import write_receipt
from simtune.pool.worker import Reply

HEARTBEAT_SECONDS = 10.0
PLACING_SECONDS = 30.0  # after which an actor is said to be waiting for a node
NODE_ERRORS = (
    ray.exceptions.ActorUnavailableError,
    ray.exceptions.LocalRayletDiedError,
    ray.exceptions.NodeDiedError,
    ray.exceptions.ObjectLostError,
)


@dataclass
class HostedActor:
    """A worker's actor. `placed` is done once Ray has found it a node."""

    actor: Any
    log: Path
    since: float
    placed: Future[Any]


class RayHost:
    """Carries out the driver's requests on Ray's actors.

    One thread does all of the work. Requests and finished calls reach it as `events`.
    """

    def __init__(self, site: Site, to_driver: IO[bytes]) -> None:
        self.site, self.to_driver = site, to_driver
        self.hosted: dict[int, HostedActor] = {}
        self.events: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()

    def listen(self, from_driver: IO[bytes]) -> None:
        """Queue the driver's requests, and exit the process when the driver is gone."""
        for method, *arguments in channel.receive(from_driver):
            self.events.put(partial(getattr(self, method), *arguments))
        os._exit(0)

    def serve(self) -> None:
        """Handle events and send heartbeats until Ray dies."""
        next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS
        while True:
            with contextlib.suppress(queue.Empty):
                self.events.get(timeout=1.0)()
            if time.monotonic() > next_heartbeat:
                if not self.site.check_health():
                    return
                self._heartbeat()
                next_heartbeat = time.monotonic() + HEARTBEAT_SECONDS

    def start(self, worker_id: int, launch: Launch) -> None:
        try:
            actor = self.site.new_actor()
        except LicenceRefused as refusal:
            channel.send(self.to_driver, (worker_id, Reply("refused", message=str(refusal))))
            return
        placed = actor.__ray_ready__.remote().future()
        self.hosted[worker_id] = HostedActor(actor, launch.log, time.monotonic(), placed)
        self._answer_when_done(worker_id, actor.start.remote(launch))

    def run(self, worker_id: int, task: Any, receipt: Path) -> None:
        call = self.hosted[worker_id].actor.run.remote(task, receipt)
        self._answer_when_done(worker_id, call, None if self.site.is_local else (receipt, task))

    def close(self, worker_id: int) -> None:
        self._answer_when_done(worker_id, self.hosted[worker_id].actor.close.remote())

    def kill(self, worker_id: int) -> None:
        if hosted := self.hosted.pop(worker_id, None):
            ray.kill(hosted.actor)

    def _answer_when_done(
        self, worker_id: int, call: Any, receipt: tuple[Path, Any] | None = None
    ) -> None:
        answer = partial(self._answer, worker_id, self.hosted[worker_id].log, receipt)
        call.future().add_done_callback(lambda done: self.events.put(partial(answer, done)))

    def _answer(
        self, worker_id: int, log: Path, receipt: tuple[Path, Any] | None, done: Future[Reply]
    ) -> None:
        """Send the driver a finished call's reply. For a node, write its receipt and log first."""
        if worker_id not in self.hosted:
            return
        reply = _reply_of(done)
        if reply.status == "lost" and not self.site.is_alive():
            return  # no candidate's fault
        if receipt and reply.status == "ok":
            write_receipt(*receipt, reply.value, reply.seconds or 0.0)
        if not self.site.is_local:
            with contextlib.suppress(OSError), log.open("ab") as stream:
                stream.write(reply.output)
            reply = replace(reply, output=b"")
        channel.send(self.to_driver, (worker_id, reply))

    def _heartbeat(self) -> None:
        """Tell the driver that Ray is alive, and which actors are still waiting for a node."""
        channel.send(self.to_driver, (None, Reply("ok")))
        if self.site.is_local:
            return
        for worker_id, hosted in self.hosted.items():
            if not hosted.placed.done() and time.monotonic() > hosted.since + PLACING_SECONDS:
                channel.send(self.to_driver, (worker_id, Reply("unplaced")))


def _reply_of(done: Future[Reply]) -> Reply:
    """Return a call's reply, or one that says how Ray lost the worker."""
    lost_node = Reply("evicted", message="the worker's node was lost")
    try:
        return done.result()
    except ray.exceptions.OutOfMemoryError:
        return Reply("evicted", message="the machine ran out of memory; try fewer pool.workers")
    except NODE_ERRORS:
        return lost_node
    except ray.exceptions.RayError as error:
        logging.warning("%s", error)
        died = Reply("lost", message="the worker's process died")
        return lost_node if "its node has died" in str(error) else died


def main() -> None:
    # Ray's processes inherit the standard streams, so the driver's pipes move elsewhere first.
    from_driver, to_driver = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    config, folder = next(channel.receive(from_driver))
    try:
        host = RayHost(open_site(config, folder), to_driver)
    except Exception as error:
        where = f"join the Ray cluster at {config.address}" if config.address else "start Ray"
        channel.send(to_driver, (None, Reply("fatal", JobError(f"Could not {where}: {error}"))))
        raise
    channel.send(to_driver, (None, Reply("ok")))
    threading.Thread(target=host.listen, args=[from_driver], daemon=True).start()
    host.serve()


if __name__ == "__main__":
    try:
        main()
    except BaseException:
        sys.excepthook(*sys.exc_info())
    os._exit(1)  # Ray's own shutdown hangs without its control server; the guardian tidies up
