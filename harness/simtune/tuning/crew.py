"""Who does a tuning's tasks: threads on this machine, or actors on the user's Ray cluster."""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from simtune.errors import JobError
from simtune.jobs.monitor import Monitor, open_monitor
from simtune.pool.opening import count_workers, open_pool
from simtune.pool.pool import Pool
from simtune.pool.scratch import scratch_folder
from simtune.pool.shipping import Cargo
from simtune.study.pool_settings import MAX_SEATS, PoolSettings
from simtune.tuning.tasks import BatchWorker, Task

MEMORY_PER_THREAD = 0.1e9  # bytes

# Yields each task's position and result as it ends, and raises KeyboardInterrupt after Ctrl-C.
Crew = Callable[[Sequence[Task]], Iterator[tuple[int, Any]]]


@contextlib.contextmanager
def open_crew(
    settings: PoolSettings, folder: Path, *, progress: bool
) -> Iterator[tuple[Crew, Monitor]]:
    """Seats and the timeout are about the user's simulator, so neither limits a crew."""
    if settings.is_cluster:
        untimed = settings.model_copy(update={"timeout": None})
        workers = settings.workers or settings.seats
        with (
            open_monitor(folder, visible=progress) as monitor,
            scratch_folder() as scratch,
            open_pool(
                untimed,
                lambda _: BatchWorker(),
                folder,
                workers=workers,
                cargo=Cargo(scratch, None),
            ) as pool,
        ):
            yield _on_actors(pool, monitor), monitor
        return
    BatchWorker().start()  # here, where Ctrl-C can still stop a first compilation
    workers = count_workers(settings.model_copy(update={"seats": MAX_SEATS}), MEMORY_PER_THREAD)
    threads = ThreadPoolExecutor(workers)  # the engine releases the GIL
    try:
        with open_monitor(folder, visible=progress) as monitor:
            yield _on_threads(threads, monitor), monitor
    finally:
        threads.shutdown(cancel_futures=True)


def _on_threads(threads: ThreadPoolExecutor, monitor: Monitor) -> Crew:
    def work(tasks: Sequence[Task]) -> Iterator[tuple[int, Any]]:
        _heed_ctrl_c(monitor)  # a replay has no tasks, and must stop too
        places = {threads.submit(BatchWorker().run, task): i for i, task in enumerate(tasks)}
        for future in as_completed(places):
            yield places[future], future.result()
            monitor.publish()
            _heed_ctrl_c(monitor)

    return work


def _on_actors(pool: Pool, monitor: Monitor) -> Crew:
    keys = itertools.count()

    def work(tasks: Sequence[Task]) -> Iterator[tuple[int, Any]]:
        _heed_ctrl_c(monitor)
        places = {next(keys): i for i in range(len(tasks))}
        for key, place in places.items():
            pool.submit(key, tasks[place])
        for attempt in itertools.chain.from_iterable(monitor.drain(pool)):
            if attempt.status == "ok":
                yield places[attempt.key], attempt.value
            elif attempt.final:
                raise JobError(f"A batch of runs failed on the cluster: {attempt.message}")

    return work


def _heed_ctrl_c(monitor: Monitor) -> None:
    if monitor.interrupts.requested:
        raise KeyboardInterrupt
