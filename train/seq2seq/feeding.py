"""Each process's share of a step, as tensors."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import TypeVar

from accelerate import Accelerator

from ...core.hardware import cores
from ...pipeline.batching import ahead
from .collate import Collator
from .features import RawBatch
from .loss import Batch
from .sampler import Step

MAX_WORKERS, BURST_STEPS = 12, 12

T = TypeVar("T")


def share_out(step: Step, processes: int) -> list[list[list[int]]]:
    """For each process and each of the step's groups, its rows. The costliest go first, to whoever has least."""
    shares: list[list[list[int]]] = [[[] for _ in step] for _ in range(processes)]
    loads = [0] * processes
    for frames, number in sorted(((group.frames, number) for number, group in enumerate(step)), reverse=True):
        for row in range(len(step[number].windows)):
            process = loads.index(min(loads))
            shares[process][number].append(row)
            loads[process] += frames
    return shares


def feed(steps: Sequence[Step], collator: Collator, accelerator: Accelerator) -> Iterator[list[Batch]]:
    """Threads build the batches. Worker processes would need shared memory, of which a container has little."""
    device = accelerator.device

    def build(step: Step) -> list[RawBatch]:
        own = share_out(step, accelerator.num_processes)[accelerator.process_index]
        return [collator.draft(group, rows) for group, rows in zip(step, own, strict=True) if rows]

    with ThreadPoolExecutor(workers := min(cores(), MAX_WORKERS)) as pool:
        built = _in_bursts(build, steps, pool) if device.type == "cpu" else ahead(build, steps, pool, 2 * workers)
        for drafts in built:
            yield [draft.on(device) for draft in drafts]


def _in_bursts(build: Callable[[Step], T], steps: Sequence[Step], pool: Executor) -> Iterator[T]:
    """All cores build a few steps, and then all train. A worker beside torch's threads would make them wait."""
    for first in range(0, len(steps), BURST_STEPS):
        yield from list(pool.map(build, steps[first : first + BURST_STEPS]))
