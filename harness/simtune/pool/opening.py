"""Builds a pool from the `[pool]` table and what this machine has."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import psutil

from simtune.pool.backend import Backend
from simtune.pool.inline import InlineBackend
from simtune.pool.pool import Pool, seat_log
from simtune.pool.ray_backend import RayBackend
from simtune.pool.scratch import scratch_folder
from simtune.pool.time_limit import TimeLimit
from simtune.pool.worker import Worker
from simtune.simulators.worker import worker_for
from simtune.study.pool_settings import PoolSettings
from simtune.study.study import Study

USABLE_MEMORY = 0.8  # of what is free


def count_workers(settings: PoolSettings, memory_per_worker: float) -> int:
    if settings.backend == "inline":
        return 1
    if settings.workers or settings.address:
        return min(settings.workers or settings.seats, settings.seats)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    fit = int(USABLE_MEMORY * psutil.virtual_memory().available / memory_per_worker)
    return max(1, min(settings.seats, cores or 1, fit))


@contextlib.contextmanager
def open_pool(
    settings: PoolSettings,
    make_worker: Callable[[int], Worker],
    folder: Path,
    *,
    workers: int,
    grace: float = 0.0,
) -> Iterator[Pool]:
    """A pool whose workers are already starting. Its logs and receipts go under `folder`."""
    logs, receipts = folder / "logs", receipts_of(folder)
    receipts.mkdir(parents=True, exist_ok=True)
    backend: Backend = (
        InlineBackend(settings.timeout and settings.timeout + grace)
        if settings.backend == "inline"
        else RayBackend(settings.address, workers, logs / "ray.log")
    )
    pool = Pool(
        backend,
        make_worker,
        workers=workers,
        time_limit=TimeLimit(settings.timeout, grace),
        retries=settings.retries,
        logs=logs,
        receipts=receipts,
    )
    with contextlib.closing(pool):
        pool.dispatch()
        yield pool


def receipts_of(folder: Path) -> Path:
    return folder / "logs" / "receipts"


@contextlib.contextmanager
def open_simulator_pool(study: Study, folder: Path, workers: int | None = None) -> Iterator[Pool]:
    """A pool whose tasks are `Request`s, and whose results are `Measurement`s."""
    simulator = study.require_simulator()
    workers = workers or count_workers(study.pool, simulator.memory_per_worker)
    with scratch_folder(Path(tempfile.gettempdir())) as scratch:

        def make_worker(seat: int) -> Worker:
            return worker_for(study, seat, seat_log(folder / "logs", seat), scratch)

        with open_pool(
            study.pool, make_worker, folder, workers=workers, grace=simulator.grace
        ) as pool:
            yield pool
