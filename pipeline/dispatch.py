"""Gathering windows into batches, and decoding those on all of a backend's replicas."""

import threading
import time
from collections.abc import Hashable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import replace
from typing import NamedTuple

from ..core.errors import UserError
from .backends.cuda import is_gpu_out_of_memory
from .batching import in_batches, thread_pool
from .families import WindowSearch
from .search import Decoded
from .windows import Window

BATCH_FRAMES = 1500  # the backend's batch size counts windows of this length; longer ones go in smaller batches
READ_AHEAD_BATCHES = 12  # for each replica: how far the reader may run ahead to fill batches


def _batch_size(search: WindowSearch) -> int:
    return 1 if search.options.word_times else search.backend.batch_size


def batch_kind(search: WindowSearch, window: Window) -> tuple[Hashable, int]:
    """Return what a window shares with the others of its batch, and how many that may hold.

    The model attends to padding, so only windows of one length go together.
    """
    size = _batch_size(search)
    return (window.frames, window.fitted, window.timed), min(size, max(1, size * BATCH_FRAMES // window.frames))


def decode_batch(search: WindowSearch, windows: Sequence[Window]) -> list[Decoded]:
    """Return each window's segments. Where the GPU's memory runs out, this batch and all later ones are halved."""
    if len(windows) <= search.backend.batch_size:
        try:
            pairs = zip(search.decode(windows), windows, strict=True)
            return [[replace(one, channel=window.channel) for one in segments] for segments, window in pairs]
        except RuntimeError as error:
            if not is_gpu_out_of_memory(error):
                raise
            if len(windows) == 1:
                raise UserError("The GPU's memory ran out. Give a smaller beam size, or the device cpu.") from None
            search.backend.batch_size = len(windows) // 2
    half = len(windows) // 2
    return decode_batch(search, windows[:half]) + decode_batch(search, windows[half:])


def decode_in_order[T](items: Iterable[Window | T], search: WindowSearch) -> Iterator[Decoded | T]:
    """Decode one caller's stream of windows. The order is kept, and other items pass through."""
    backend = search.backend

    def kind(item: Window | T) -> tuple[Hashable, int]:
        return batch_kind(search, item) if isinstance(item, Window) else (None, 1)

    def work(batch: list[Window | T]) -> Sequence[Decoded | T]:
        windows = [item for item in batch if isinstance(item, Window)]
        return decode_batch(search, windows) if windows else [item for item in batch if not isinstance(item, Window)]

    with thread_pool(backend.replicas) as pool:
        sketched = (search.sketch(item) if isinstance(item, Window) else item for item in items)
        held = 2 * READ_AHEAD_BATCHES * _batch_size(search) * backend.replicas
        yield from in_batches(work, sketched, kind, pool, backend.replicas, held)


class _Waiting(NamedTuple):
    search: WindowSearch
    window: Window
    result: Future[Decoded]
    since: float


class SharedBatches:
    """Decodes the windows of many callers together. None waits for a batch to fill while a replica is idle."""

    def __init__(self, replicas: Executor) -> None:
        self._replicas, self._lock = replicas, threading.Lock()
        self._waiting: dict[Hashable, list[_Waiting]] = {}

    def submit(self, search: WindowSearch, window: Window) -> Future[Decoded]:
        """Return the window's segments, to come. If they are cancelled in time, it is not decoded."""
        options, waiting = search.options, _Waiting(search, search.sketch(window), Future(), time.monotonic())
        shared = search.backend, options.prompt, options.word_times, tuple(map(id, options.steering))
        with self._lock:
            self._waiting.setdefault((shared, batch_kind(search, waiting.window)), []).append(waiting)
        self._replicas.submit(self._decode_next)
        return waiting.result

    def _decode_next(self) -> None:
        if batch := [one for one in self._take() if one.result.set_running_or_notify_cancel()]:
            try:
                for one, decoded in zip(batch, decode_batch(batch[0].search, [b.window for b in batch]), strict=True):
                    one.result.set_result(decoded)
            except Exception as error:
                for one in batch:
                    one.result.set_exception(error)

    def _take(self) -> list[_Waiting]:
        """Return the batch whose windows have together waited longest. That favours full ones, and starves none."""
        with self._lock:
            now = time.monotonic()
            batches = {key: own[: batch_kind(own[0].search, own[0].window)[1]] for key, own in self._waiting.items()}
            if not batches:
                return []
            key = max(batches, key=lambda key: sum(now - one.since for one in batches[key]))
            del self._waiting[key][: len(batches[key])]
            if not self._waiting[key]:
                del self._waiting[key]
            return batches[key]
