"""Parallel maps over a stream, which keep its order and hold little of it in memory."""

import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import batched


@contextmanager
def thread_pool(count: int) -> Iterator[ThreadPoolExecutor]:
    """Yield a thread pool that drops its queue when the caller stops early."""
    pool = ThreadPoolExecutor(count)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def ahead[T, R](work: Callable[[T], R], items: Iterable[T], pool: Executor, count: int) -> Iterator[R]:
    """Like `map`, with `count` items started before they are needed."""
    started: deque[Future[R]] = deque()
    for item in items:
        started.append(pool.submit(work, item))
        if len(started) > count:
            yield started.popleft().result()
    while started:
        yield started.popleft().result()


@dataclass
class _Slot[T, R]:
    item: T
    key: Hashable
    results: Future[Sequence[R]] | None = None  # of its batch, once that has started
    place: int = 0  # in its batch


def in_batches[T, R](
    work: Callable[[list[T]], Sequence[R]],
    items: Iterable[T],
    kind: Callable[[T], tuple[Hashable, int]],
    pool: Executor,
    workers: int,
    held: int,
) -> Iterator[R]:
    """Yield a result for each item, in order. `kind` returns an item's batch key, and the size of such a batch.

    A batch that is not full starts anyway before `held` later items have been read. Those that are left at the end are
    divided, and the largest start first, so that the pool's `workers` finish together.
    """
    filling: dict[Hashable, list[_Slot[T, R]]] = {}
    waiting: deque[_Slot[T, R]] = deque()

    def submit(batch: Sequence[_Slot[T, R]]) -> None:
        results = pool.submit(work, [slot.item for slot in batch])
        for place, slot in enumerate(batch):
            slot.results, slot.place = results, place

    def start(slot: _Slot[T, R]) -> Future[Sequence[R]]:
        if slot.results is None:
            submit(filling.pop(slot.key))
        assert slot.results
        return slot.results

    for item in items:
        key, size = kind(item)
        waiting.append(slot := _Slot[T, R](item, key))
        filling.setdefault(key, []).append(slot)
        if len(filling[key]) >= size:
            start(slot)
        if len(waiting) > held // 2:  # early, so that the pool has work when the reader has to wait for it
            start(waiting[-held // 2])
        while waiting and (len(waiting) > held or ((first := waiting[0].results) and first.done())):
            slot = waiting.popleft()
            yield start(slot).result()[slot.place]
    size = math.ceil(sum(map(len, filling.values())) / (2 * workers))
    parts = [part for batch in filling.values() for part in batched(batch, size, strict=False)]
    for part in sorted(parts, key=len, reverse=True):
        submit(part)
    for slot in waiting:
        yield start(slot).result()[slot.place]
