"""Each process's share of a step, as tensors."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from accelerate import Accelerator
from torch.utils.data import DataLoader

from ..core.errors import UserError
from ..core.hardware import cores
from .batches import BatchBuilder
from .plan import Step
from .signals import ignore_signals
from .step import Batch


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

    def __call__(self, step: Step) -> list[Batch] | UserError:
        own = share_out(step, self.processes)[self.rank]
        try:
            return [self.builder.batch(group, rows) for group, rows in zip(step, own, strict=True) if rows]
        except UserError as error:  # raised in a worker, it would come back wrapped in a traceback
            return error


def feed(steps: Sequence[Step], builder: BatchBuilder, accelerator: Accelerator) -> Iterator[list[Batch]]:
    on_cpu = accelerator.device.type == "cpu"
    loader: DataLoader[Step] = DataLoader(
        steps,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=_Share(builder, accelerator.process_index, accelerator.num_processes),
        num_workers=min(cores() // 4 if on_cpu else cores() - 1, 12),
        pin_memory=accelerator.device.type == "cuda",
        worker_init_fn=ignore_signals,
    )
    for batches in loader:
        if isinstance(batches, UserError):
            raise batches
        yield batches
