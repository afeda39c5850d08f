"""Each process's share of a step, as tensors."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from accelerate import Accelerator
from torch.utils.data import DataLoader

from ..core.errors import UserError
from ..core.hardware import cores
from .batches import BatchBuilder
from .features import Draft
from .plan import Step
from .signals import ignore_signals
from .step import Batch

MAX_WORKERS, BURST_STEPS = 12, 12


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


@dataclass(frozen=True)
class _Share:
    builder: BatchBuilder
    rank: int
    processes: int

    def __call__(self, step: Step) -> list[Draft] | UserError:
        own = share_out(step, self.processes)[self.rank]
        try:
            return [self.builder.draft(group, rows) for group, rows in zip(step, own, strict=True) if rows]
        except UserError as error:  # raised in a worker, it would come back wrapped in a traceback
            return error


def feed(steps: Sequence[Step], builder: BatchBuilder, accelerator: Accelerator) -> Iterator[list[Batch]]:
    share, device = _Share(builder, accelerator.process_index, accelerator.num_processes), accelerator.device
    loader: Iterable[list[Draft] | UserError] = (
        _in_bursts(share, steps)
        if device.type == "cpu"
        else DataLoader(
            steps,  # type: ignore[arg-type]
            batch_size=None,
            collate_fn=share,
            num_workers=min(cores() - 1, MAX_WORKERS),
            pin_memory=device.type == "cuda",
            worker_init_fn=ignore_signals,
        )
    )
    for drafts in loader:
        if isinstance(drafts, UserError):
            raise drafts
        yield [draft.on(device) for draft in drafts]


def _in_bursts(share: _Share, steps: Sequence[Step]) -> Iterator[list[Draft] | UserError]:
    """All cores build a few steps, and then all train. A worker beside torch's threads would make them wait."""
    with ThreadPoolExecutor(min(cores(), MAX_WORKERS)) as pool:
        for first in range(0, len(steps), BURST_STEPS):
            yield from list(pool.map(share, steps[first : first + BURST_STEPS]))
