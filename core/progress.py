"""Progress and notes, on stderr."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta

from .hardware import launched_by_accelerate

LINE_SECONDS = 10  # between lines, where a bar cannot be redrawn
RECENT_LINES = 12  # over which the pace is taken, as a stage may start with its quick items
BAR_WIDTH = 20


def note(message: str) -> None:
    """Tell the user something that is not a result."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def progress(title: str, total: int, done: int = 0, *, quiet: bool = False) -> Iterator[Callable[[str], None]]:
    """Show a bar, and give a function that advances it by one and sets the text beside it.

    With no terminal to draw on, the bar is printed as a line now and then.
    """
    if quiet:
        yield lambda _: None
        return
    # `accelerate launch` pipes stderr, and leaves stdout on the terminal.
    if sys.stderr.isatty() or (launched_by_accelerate() and sys.stdout.isatty()):
        from rich.console import Console  # the training step imports this module, and must not need rich
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

        console = Console(stderr=sys.stderr.isatty())
        columns = TextColumn(title), BarColumn(BAR_WIDTH), MofNCompleteColumn(), TimeRemainingColumn()
        with Progress(*columns, TextColumn("left  {task.description}"), console=console) as bar:
            task = bar.add_task("", total=total, completed=done)
            yield lambda detail: bar.update(task, advance=1, description=detail)
        return

    lines = deque([(time.monotonic(), done)], maxlen=RECENT_LINES)  # when each was printed, and what was done

    def advance(detail: str) -> None:
        nonlocal done
        done, now = done + 1, time.monotonic()
        if now - lines[-1][0] >= LINE_SECONDS or done == total:
            started, first = lines[0]
            lines.append((now, done))
            left = timedelta(seconds=round((now - started) / (done - first) * (total - done)))
            filled = "#" * (BAR_WIDTH * done // total)
            note(f"{title} [{filled:-<{BAR_WIDTH}}] {done}/{total}  {left} left  {detail}".rstrip())

    yield advance


def parallel_map[T, R](title: str, work: Callable[[T], R], items: Sequence[T], workers: int) -> list[R]:
    """Apply `work` to the items in threads, with a progress bar."""
    results = []
    with ThreadPoolExecutor(workers) as pool, progress(title, len(items)) as advance:
        for result in pool.map(work, items):
            results.append(result)
            advance("")
    return results
