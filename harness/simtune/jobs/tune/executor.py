"""Runs a tuning's tasks on this machine's threads, or on actors of the user's Ray cluster."""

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
from simtune.runtime.event_loop import EventLoop, open_event_loop
from simtune.runtime.pools import count_workers, open_pool
from simtune.study.pool_settings import MAX_SEATS, PoolSettings

MEMORY_PER_THREAD = 0.1e9  # bytes

# Yields each task's position and result as it ends, and raises KeyboardInterrupt after Ctrl-C.
TaskExecutor = Callable[[Sequence[TuningTask]], Iterator[tuple[int, Any]]]


@contextlib.contextmanager
def open_executor(
    settings: PoolSettings, folder: Path, *, progress: bool
) -> Iterator[tuple[TaskExecutor, EventLoop]]:
    """Open an executor for a tuning's tasks, together with the loop that shows its progress.

    Seats and the timeout are about the user's simulator, so neither limits an executor.
    """
    if settings.is_cluster:
        untimed = settings.model_copy(update={"timeout": None})
        workers = settings.workers or settings.seats
        with (
            open_event_loop(folder, visible=progress) as loop,
            scratch_folder() as scratch,
            open_pool(
                untimed,
                lambda _: BatchWorker(),
                folder,
                workers=workers,
                model_archive=ModelArchive(scratch, None),
            ) as pool,
        ):
            yield _on_actors(pool, loop), loop
        return
    BatchWorker().start()  # here, where Ctrl-C can still stop a first compilation
    workers = count_workers(settings.model_copy(update={"seats": MAX_SEATS}), MEMORY_PER_THREAD)
    threads = ThreadPoolExecutor(workers)  # the compiled code releases the GIL
    try:
        with open_event_loop(folder, visible=progress) as loop:
            yield _on_threads(threads, loop), loop
    finally:
        threads.shutdown(cancel_futures=True)


def _on_threads(threads: ThreadPoolExecutor, loop: EventLoop) -> TaskExecutor:
    def work(tasks: Sequence[TuningTask]) -> Iterator[tuple[int, Any]]:
        _stop_if_interrupted(loop)  # a replay has no tasks, and must stop too
        positions = {
            threads.submit(BatchWorker().run, task): position for position, task in enumerate(tasks)
        }
        for future in as_completed(positions):
            yield positions[future], future.result()
            loop.publish()
            _stop_if_interrupted(loop)

    return work


def _on_actors(pool: Pool, loop: EventLoop) -> TaskExecutor:
    keys = itertools.count()

    def work(tasks: Sequence[TuningTask]) -> Iterator[tuple[int, Any]]:
        _stop_if_interrupted(loop)
        positions = {next(keys): position for position in range(len(tasks))}
        for key, position in positions.items():
            pool.submit(key, tasks[position])
        for attempt in itertools.chain.from_iterable(loop.drain(pool)):
            if attempt.status == "ok":
                yield positions[attempt.key], attempt.value
            elif attempt.final:
                raise JobError(f"A batch of runs failed on the cluster: {attempt.message}")

    return work


def _stop_if_interrupted(loop: EventLoop) -> None:
    if loop.interrupts.requested:
        raise KeyboardInterrupt
