"""Parallel maps over a stream, which keep its order and hold little of it in memory."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field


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
class _Batch[T, R]:
    items: list[T] = field(default_factory=list)
    results: Future[Sequence[R]] | None = None


def in_batches[T, R](
    work: Callable[[list[T]], Sequence[R]],
    items: Iterable[T],
    kind: Callable[[T], tuple[Hashable, int]],
    pool: Executor,
    held: int,
) -> Iterator[R]:
    """Yield a result for each item, in order. `kind` returns an item's batch key, and the size of such a batch.

    A batch that is not full starts anyway before `held` later items have been read.
    """
    filling: dict[Hashable, _Batch[T, R]] = {}
    waiting: deque[tuple[Hashable, _Batch[T, R], int]] = deque()

    def start(key: Hashable, batch: _Batch[T, R]) -> Future[Sequence[R]]:
        if batch.results is None:
            batch.results = pool.submit(work, filling.pop(key).items)
        return batch.results

    for item in items:
        key, size = kind(item)
        batch = filling.setdefault(key, _Batch())
        waiting.append((key, batch, len(batch.items)))
        batch.items.append(item)
        if len(batch.items) >= size:
            start(key, batch)
        if len(waiting) > held // 2:  # early, so that the pool has work when the reader has to wait for it
            start(*waiting[-held // 2][:2])
        while waiting and (len(waiting) > held or ((first := waiting[0][1].results) and first.done())):
            key, batch, place = waiting.popleft()
            yield start(key, batch).result()[place]
    for key, batch in list(filling.items()):
        start(key, batch)
    for key, batch, place in waiting:
        yield start(key, batch).result()[place]
