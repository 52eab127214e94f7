"""Where the Ray host puts its actors: on a Ray of its own, or on the user's cluster."""

import contextlib
import os
import threading
import time
from pathlib import Path
from typing import Any, Protocol

import psutil
import ray

from simtune.core.failures import LicenceRefused
from simtune.pool.logs import prune_worker_logs
from simtune.pool.ray.actor import Actor, NodeActor
from simtune.pool.ray.channel import HostConfig, ModelArchive

OBJECT_STORE_BYTES = 100 * 2**20  # tasks and replies are small; the default is 30% of memory
VITAL = ("gcs_server", "raylet")
POLL_SECONDS = 0.25  # how soon the death of one is noticed


class Site(Protocol):
    """A running Ray, in which actors can be made."""

    is_local: bool  # its actors write receipts and logs themselves, and never wait for a node

    def new_actor(self) -> Any:
        """Make an actor. Raises `LicenceRefused` if other jobs hold every seat."""

    def is_alive(self) -> bool:
        """Say whether Ray's processes are running, without asking Ray itself."""

    def check_health(self) -> bool:
        """Ask Ray itself whether it is alive, and tidy its logs. This hangs if Ray does."""


class PrivateRay:
    """A Ray that this process starts for one job, with its files in `folder`."""

    is_local = True

    def __init__(self, workers: int, folder: Path) -> None:
        # Ray opens its folder to every user, so that lies within ours, which none can enter.
        folder /= "r"
        self.vital: frozenset[psutil.Process] = frozenset()
        threading.Thread(target=self._end_with_ray, daemon=True).start()
        ray.init(
            address="local",  # without it, Ray attaches to any cluster that happens to be running
            include_dashboard=False,
            log_to_driver=False,
            num_cpus=min(workers, os.cpu_count() or 1),
            num_gpus=0,
            object_store_memory=OBJECT_STORE_BYTES,
            _temp_dir=str(folder),
        )
        self.logs = folder / "session_latest" / "logs"
        # An actor that asked for a CPU would wait for ever once the cores are taken.
        self.actor_class = ray.remote(num_cpus=0)(Actor)

    def new_actor(self) -> Any:
        return self.actor_class.remote()

    def is_alive(self) -> bool:
        with contextlib.suppress(psutil.NoSuchProcess):
            return all(each.is_running() and each.status() != "zombie" for each in self.vital)
        return False

    def check_health(self) -> bool:
        prune_worker_logs(self.logs)
        return any(node["Alive"] for node in ray.nodes())  # type: ignore[no-untyped-call]

    def _end_with_ray(self) -> None:
        """Exit the process once a vital process of Ray has died.

        This runs in a thread, since any call to a dead Ray may hang for minutes, `ray.init` too.
        """
        while self.is_alive():
            if len(self.vital) < len(VITAL):
                with contextlib.suppress(psutil.NoSuchProcess):
                    children = psutil.Process().children()
                    self.vital |= {child for child in children if child.name() in VITAL}
            time.sleep(POLL_SECONDS)
        os._exit(1)


class Cluster:
    """The user's own Ray cluster, which this process joins."""

    is_local = False

    def __init__(
        self, address: str, model_archive: ModelArchive, licence: str | None, seats: int
    ) -> None:
        # Ray puts our working folder on each worker's import path. On another machine, any user
        # could make a temporary folder of that name.
        os.chdir(Path.cwd().anchor)
        ray.init(address=address, namespace="simtune", log_to_driver=False)
        self.actor_class: Any = ray.remote(NodeActor)
        self.arguments = (
            model_archive,
            [ray.put(model_archive.file.read_bytes() if model_archive.file else b"")],
        )
        # Ray gives a name to one living actor at a time, which caps all of the cluster's jobs.
        self.names = [f"{licence}/{seat}" for seat in reversed(range(seats))] if licence else []

    def new_actor(self) -> Any:
        # Asked anew each time, as the nodes that declare seats may come and go.
        has_seats = "seat" in ray.cluster_resources()
        needs = {"num_cpus": 0, "resources": {"seat": 1}} if has_seats else {"num_cpus": 1}
        if not self.names:
            return self.actor_class.options(**needs).remote(*self.arguments)
        taken = set(ray.util.list_named_actors())
        for name in (name for name in self.names if name not in taken):
            with contextlib.suppress(ValueError):  # another job was quicker
                return self.actor_class.options(name=name, **needs).remote(*self.arguments)
        raise LicenceRefused(f"the cluster's jobs are using all {len(self.names)} of pool.seats")

    def is_alive(self) -> bool:
        return True  # without its control server, Ray ends this process by itself

    def check_health(self) -> bool:
        return True


def open_site(config: HostConfig, folder: Path) -> Site:
    """Join the cluster that `config` names, or else start a private Ray in `folder`."""
    if config.address:
        assert config.model_archive
        return Cluster(config.address, config.model_archive, config.licence, config.seats)
    return PrivateRay(config.workers, folder)
