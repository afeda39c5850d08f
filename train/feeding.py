"""Each process's share of a step, as tensors."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor

from accelerate import Accelerator

from ..core.hardware import cores
from ..pipeline.batching import ahead
from .sampler import Group, Step

MAX_WORKERS, BURST_STEPS = 12, 12


def share_out(step: Step, processes: int) -> list[list[list[int]]]:
    """Divide a step's rows among the processes, by giving the costliest to the least loaded. Index [process][group]."""
    shares: list[list[list[int]]] = [[[] for _ in step] for _ in range(processes)]
    loads = [0] * processes
    for frames, number in sorted(((group.frames, number) for number, group in enumerate(step)), reverse=True):
        for row in range(len(step[number].windows)):
            process = loads.index(min(loads))
            shares[process][number].append(row)
            loads[process] += frames
    return shares


def feed[T](
    steps: Sequence[Step], collate: Callable[[Group, list[int]], T], accelerator: Accelerator
) -> Iterator[list[T]]:
    """Yield each step's batches. Threads build them, as worker processes need shared memory, which containers lack."""
    device = accelerator.device

    def build(step: Step) -> list[T]:
        own = share_out(step, accelerator.num_processes)[accelerator.process_index]
        return [collate(group, rows) for group, rows in zip(step, own, strict=True) if rows]

    with ThreadPoolExecutor(workers := min(cores(), MAX_WORKERS)) as pool:
        yield from _in_bursts(build, steps, pool) if device.type == "cpu" else ahead(build, steps, pool, 2 * workers)


def _in_bursts[T](build: Callable[[Step], T], steps: Sequence[Step], pool: Executor) -> Iterator[T]:
    """Let all cores build a few steps, and then train. A worker beside torch's threads would stall them."""
    for first in range(0, len(steps), BURST_STEPS):
        yield from list(pool.map(build, steps[first : first + BURST_STEPS]))
