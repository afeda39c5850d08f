"""Ctrl-C and SIGTERM, held back until training can save."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

STOPS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def held_signals() -> Iterator[list[int]]:
    """The signals that arrive in the block, which do nothing else. Launchers repeat them, so a second is no worse."""
    received: list[int] = []
    stops = STOPS if threading.current_thread() is threading.main_thread() else ()
    before = [signal.signal(stop, lambda number, _: received.append(number)) for stop in stops]
    try:
        yield received
    finally:
        for stop, handler in zip(stops, before, strict=True):
            signal.signal(stop, handler or signal.SIG_DFL)
