"""Who does a tuning's tasks: threads on this machine, or actors on the user's Ray cluster."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from simtune.core.errors import JobError
from simtune.jobs.tune.tasks import BatchWorker, TuningTask
from simtune.pool.pool import Pool
from simtune.pool.ray.channel import ModelArchive
from simtune.pool.scratch import scratch_folder
from simtune.runtime.driver import Driver, open_driver
from simtune.runtime.pools import count_workers, open_pool
from simtune.study.pool_settings import MAX_SEATS, PoolSettings

MEMORY_PER_THREAD = 0.1e9  # bytes

# Yields each task's position and result as it ends, and raises KeyboardInterrupt after Ctrl-C.
TaskExecutor = Callable[[Sequence[TuningTask]], Iterator[tuple[int, Any]]]


@contextlib.contextmanager
def open_executor(
    settings: PoolSettings, folder: Path, *, progress: bool
) -> Iterator[tuple[TaskExecutor, Driver]]:
    """Seats and the timeout are about the user's simulator, so neither limits a executor."""
    if settings.is_cluster:
        untimed = settings.model_copy(update={"timeout": None})
        workers = settings.workers or settings.seats
        with (
            open_driver(folder, visible=progress) as driver,
            scratch_folder() as scratch,
            open_pool(
                untimed,
                lambda _: BatchWorker(),
                folder,
                workers=workers,
                model_archive=ModelArchive(scratch, None),
            ) as pool,
        ):
            yield _on_actors(pool, driver), driver
        return
    BatchWorker().start()  # here, where Ctrl-C can still stop a first compilation
    workers = count_workers(settings.model_copy(update={"seats": MAX_SEATS}), MEMORY_PER_THREAD)
    threads = ThreadPoolExecutor(workers)  # the engine releases the GIL
    try:
        with open_driver(folder, visible=progress) as driver:
            yield _on_threads(threads, driver), driver
    finally:
        threads.shutdown(cancel_futures=True)


def _on_threads(threads: ThreadPoolExecutor, driver: Driver) -> TaskExecutor:
    def work(tasks: Sequence[TuningTask]) -> Iterator[tuple[int, Any]]:
        _heed_ctrl_c(driver)  # a replay has no tasks, and must stop too
        places = {threads.submit(BatchWorker().run, task): i for i, task in enumerate(tasks)}
        for future in as_completed(places):
            yield places[future], future.result()
            driver.publish()
            _heed_ctrl_c(driver)

    return work


def _on_actors(pool: Pool, driver: Driver) -> TaskExecutor:
    keys = itertools.count()

    def work(tasks: Sequence[TuningTask]) -> Iterator[tuple[int, Any]]:
        _heed_ctrl_c(driver)
        places = {next(keys): i for i in range(len(tasks))}
        for key, place in places.items():
            pool.submit(key, tasks[place])
        for attempt in itertools.chain.from_iterable(driver.drain(pool)):
            if attempt.status == "ok":
                yield places[attempt.key], attempt.value
            elif attempt.final:
                raise JobError(f"A batch of runs failed on the cluster: {attempt.message}")

    return work


def _heed_ctrl_c(driver: Driver) -> None:
    if driver.interrupts.requested:
        raise KeyboardInterrupt
