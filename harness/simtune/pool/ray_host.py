"""The process that talks to Ray, on behalf of the driver. Run with `python -m`.

Ray reads its network settings at import, takes over signal handlers, and exits the process when
its control server dies. In a process of its own it is disposable, and the user's is left alone.
"""

import logging
import os
import sys
import threading
from typing import IO, Any

import psutil
import ray

from simtune.errors import JobError
from simtune.pool import channel
from simtune.pool.ray_actor import Actor
from simtune.pool.worker import Reply

OBJECT_STORE_BYTES = 100 * 2**20  # tasks and replies are small; the default is 30% of memory
SHORTEST_WAIT, LONGEST_WAIT = 0.001, 0.2  # seconds


class Host:
    def __init__(self, actor_needs: dict[str, Any], to_driver: IO[bytes]) -> None:
        self.actor_class = ray.remote(**actor_needs)(Actor)
        self.to_driver = to_driver
        self.actors: dict[int, Any] = {}
        self.calls: dict[Any, int] = {}  # the worker behind each call under way
        self.called = threading.Event()
        self.vital = [
            child
            for child in psutil.Process().children()
            if child.name() in ("gcs_server", "raylet")
        ]

    def obey(self, from_driver: IO[bytes]) -> None:
        try:
            for method, worker_id, *arguments in channel.receive(from_driver):
                if method == "kill":
                    if worker_id in self.actors:
                        ray.kill(self.actors.pop(worker_id))
                    continue
                if method == "start":
                    self.actors[worker_id] = self.actor_class.remote()
                self.calls[getattr(self.actors[worker_id], method).remote(*arguments)] = worker_id
                self.called.set()
        except Exception:
            logging.exception("Ray refused an order")
        os._exit(0)

    def relay(self) -> None:
        """Pass replies on until Ray dies. A wait cannot see newer calls, so it starts short."""
        wait = SHORTEST_WAIT
        while self._ray_is_alive():
            if not self.calls:
                self.called.wait(1.0)
            if self.called.is_set():
                self.called.clear()
                wait = SHORTEST_WAIT
            done, _ = ray.wait(list(self.calls), timeout=wait) if self.calls else ([], [])
            for call in done:
                reply = _fetch(call)
                if reply.status == "lost" and not self._ray_is_alive():
                    return  # no candidate's fault
                channel.send(self.to_driver, self.calls.pop(call), reply)
            wait = SHORTEST_WAIT if done else min(2 * wait, LONGEST_WAIT)

    def _ray_is_alive(self) -> bool:
        return all(process.is_running() and process.status() != "zombie" for process in self.vital)


def _fetch(call: Any) -> Reply:
    try:
        reply: Reply = ray.get(call)
    except ray.exceptions.OutOfMemoryError:
        return Reply("evicted", message="the machine ran out of memory; try fewer pool.workers")
    except (ray.exceptions.ActorUnavailableError, ray.exceptions.ObjectLostError):
        return Reply("evicted", message="the worker's node was lost")
    except ray.exceptions.RayError as error:
        logging.warning("%s", error)
        return Reply("lost", message="the worker's process died")
    return reply


def _start_private(workers: int, folder: str) -> dict[str, Any]:
    ray.init(
        address="local",  # without it, Ray attaches to any cluster that happens to be running
        include_dashboard=False,
        log_to_driver=False,
        num_cpus=min(workers, os.cpu_count() or 1),
        num_gpus=0,
        object_store_memory=OBJECT_STORE_BYTES,
        _temp_dir=folder,
    )
    # An actor that asked for a CPU would wait for ever once the cores are taken.
    return {"num_cpus": 0}


def _join(address: str) -> dict[str, Any]:
    ray.init(address=address, log_to_driver=False)
    if "seat" in ray.cluster_resources():
        return {"num_cpus": 0, "resources": {"seat": 1}}
    return {"num_cpus": 1}


def main() -> None:
    # Ray's processes inherit the standard streams, so the driver's pipes move elsewhere first.
    from_driver, to_driver = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    address, workers, folder = next(channel.receive(from_driver))
    try:
        host = Host(_join(address) if address else _start_private(workers, folder), to_driver)
    except Exception as error:
        where = f"join the Ray cluster at {address}" if address else "start Ray"
        channel.send(to_driver, None, Reply("fatal", JobError(f"Could not {where}: {error}")))
        raise
    channel.send(to_driver, None, Reply("ok"))
    threading.Thread(target=host.obey, args=[from_driver], daemon=True).start()
    host.relay()


if __name__ == "__main__":
    try:
        main()
    except BaseException:
        sys.excepthook(*sys.exc_info())
    os._exit(1)  # Ray's own shutdown hangs without its control server; the guardian tidies up
