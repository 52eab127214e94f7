"""The loop that feeds searches to a pool, and stores what comes back."""

from collections import Counter
from collections.abc import Iterator, Sequence

from simtune.core.records import Request
from simtune.pool.pool import Pool
from simtune.runtime.event_loop import EventLoop
from simtune.search.search import Search


def run_searches(searches: Sequence[Search], pool: Pool, loop: EventLoop) -> Iterator[None]:
    """Run searches side by side, each at its own pace. Yields whenever one has moved on."""
    owners: dict[int, Search] = {}  # by the id of each simulation under way
    awaited: Counter[Search] = Counter()
    recorder = searches[0].recorder

    def feed(search: Search, requests: dict[int, Request]) -> None:
        owners.update(dict.fromkeys(requests, search))
        awaited[search] = len(requests)
        pool.submit_all(requests)
        loop.dispatch(pool)

    for search in searches:
        feed(search, search.next_simulations())
    yield
    for attempts in loop.drain(pool):
        answered = [owners.pop(each.key) for each in attempts if each.final and each.key in owners]
        awaited.subtract(answered)
        ready = [search for search in dict.fromkeys(answered) if not awaited[search]]
        if not ready:
            recorder.record(attempts)
            continue
        try:  # one commit for the last results and the next points, since every seat waits for it
            with recorder.store.transaction():
                recorder.record(attempts)
                batches = {search: search.next_simulations() for search in ready}
        except Exception:
            recorder.record(attempts)  # they were rolled back too
            raise
        for search, requests in batches.items():
            feed(search, requests)
        yield
