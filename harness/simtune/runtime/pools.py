"""Builds a pool from the `[pool]` table and what this machine has."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from simtune.files.frozen_model import FrozenModel, unpack
from simtune.pool.backend import Backend
from simtune.pool.inline import InlineBackend
from simtune.pool.lease import Lease
from simtune.pool.pool import Pool, seat_log
from simtune.pool.ray.backend import RayBackend
from simtune.pool.ray.channel import HostConfig, ModelArchive
from simtune.pool.receipts import receipts_of
from simtune.pool.scratch import scratch_folder
from simtune.pool.time_limit import TimeLimit
from simtune.pool.worker import Worker
from simtune.runtime.simulator_worker import SimulatorWorker
from simtune.study.pool_settings import PoolSettings
from simtune.study.study import Study
from simtune_bridge.processes import orphans, system

USABLE_MEMORY = 0.8  # of what is free


def count_workers(settings: PoolSettings, memory_per_worker: float) -> int:
    """Choose how many workers to start: as set, or as many as seats, cores and memory allow."""
    if settings.backend == "inline":
        return 1
    if settings.workers or settings.address:
        return min(settings.workers or settings.seats, settings.seats)
    fit = int(USABLE_MEMORY * psutil.virtual_memory().available / memory_per_worker)
    return max(1, min(settings.seats, system.usable_cores(), fit))


@contextlib.contextmanager
def open_pool(
    settings: PoolSettings,
    make_worker: Callable[[int], Worker],
    folder: Path,
    *,
    workers: int,
    grace: float = 0.0,
    licence: str | None = None,
    model_archive: ModelArchive | None = None,
) -> Iterator[Pool]:
    """Open a pool, and begin to start its workers. Its logs and receipts go under `folder`.

    Pools of one `licence` share their seats. One on a cluster needs a `model_archive`.
    """
    logs, receipts = folder / "logs", receipts_of(folder)
    receipts.mkdir(parents=True, exist_ok=True)
    orphans.sweep()
    config = HostConfig(settings.address, workers, settings.seats, licence, model_archive)
    backend: Backend
    if settings.backend == "inline":
        backend = InlineBackend(settings.timeout + grace if settings.timeout else settings.timeout)
    else:
        backend = RayBackend(config, logs / "ray.log")
    with contextlib.closing(Lease(licence, settings.seats, folder)) as lease:
        pool = Pool(
            backend,
            make_worker,
            workers=workers,
            time_limit=TimeLimit(settings.timeout, grace),
            retries=settings.retries,
            lease=lease,
            logs=logs,
            receipts=receipts,
        )
        with contextlib.closing(pool):
            pool.dispatch()
            yield pool


@contextlib.contextmanager
def open_simulator_pool(
    study: Study, model: FrozenModel, folder: Path, workers: int | None = None
) -> Iterator[Pool]:
    """Open a pool that simulates the model whose archive is in `folder`.

    Its tasks are `Request`s, and its results are `SimulationValues`s.
    """
    simulator = study.require_simulator()
    workers = workers or count_workers(study.pool, simulator.memory_per_worker)
    licence = study.pool.licence_for(simulator)
    archive = folder / model.archive_name if model.archive_name else None
    if study.pool.backend == "ray":
        study = study.model_copy(update={"simulator": simulator.for_another_process()})
    with scratch_folder() as scratch:
        if archive and not study.pool.is_cluster:
            unpack(archive.read_bytes, scratch)

        def make_worker(seat: int) -> Worker:
            return SimulatorWorker(study, model, seat, seat_log(folder / "logs", seat), scratch)

        with open_pool(
            study.pool,
            make_worker,
            folder,
            workers=workers,
            grace=simulator.grace,
            licence=licence,
            model_archive=ModelArchive(scratch, archive) if study.pool.is_cluster else None,
        ) as pool:
            yield pool
