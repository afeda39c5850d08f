"""The training loop."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from accelerate import Accelerator
from threadpoolctl import threadpool_limits
from torch.utils.data import DataLoader

from ..core.errors import UserError
from ..core.hardware import cores, keep_freed_memory
from ..core.progress import note, progress
from ..recipes.schema import Recipe, Train
from .batches import BatchBuilder
from .checkpoint import History, copy_adapter, resume, save_checkpoint
from .model import FittedWhisper
from .plan import Planner, Step
from .step import Batch, Stepper

LOSS_STEPS = 10  # losses are read from the device this many at a time


def fit(
    model: FittedWhisper,
    builder: BatchBuilder,
    recipe: Recipe,
    accelerator: Accelerator,
    validate: Callable[[], float],
    checkpoint: Path,
) -> History:
    """Train, from the checkpoint if there is one, and leave the model with its best adapter.

    `validate` gives the model's present error rate.
    """
    settings, main = recipe.train, accelerator.is_main_process
    torch.set_num_threads(cores())
    keep_freed_memory()
    planner = Planner(builder.clips, builder.token_counts, recipe.windows, settings, builder.augmenter.draw_speed)
    lengths = [len(planner.epoch(epoch)) for epoch in range(settings.epochs)]
    stepper = Stepper(model, accelerator, settings.weight_decay)
    history = resume(checkpoint, stepper)
    if history.losses and main:
        note(f"Resuming after step {len(history.losses)} of {sum(lengths)}.")

    bar = progress("Training", sum(lengths), len(history.losses), quiet=not main)
    # numpy's BLAS threads would spin against torch's.
    with bar as advance, threadpool_limits({"libscipy_openblas": 1}):
        while history.epoch < settings.epochs:
            saved = ticked = time.perf_counter()
            steps, unread = planner.epoch(history.epoch)[history.step :], []
            for step, batches in zip(steps, _load(steps, builder, accelerator), strict=True):
                lr = learning_rate(settings, sum(lengths[: history.epoch]) + history.step, sum(lengths))
                unread.append(stepper.step(batches, lr))
                history.step += 1
                history.clips += sum(group.clips for group in step)

                due = time.perf_counter() - saved >= settings.checkpoint_seconds
                if due or history.step % LOSS_STEPS == 0 or step is steps[-1] or not history.losses:
                    history.losses += _finite(unread, settings)
                    unread = []
                history.seconds += time.perf_counter() - ticked
                if due and main:
                    save_checkpoint(checkpoint, stepper, history)
                    saved = time.perf_counter()
                recent = history.losses[-LOSS_STEPS:]
                advance(f"loss {sum(recent) / len(recent):.3f}  {history.clips / history.seconds:.1f} clips/s")
                ticked = time.perf_counter()

            history.epoch, history.step = history.epoch + 1, 0
            if main:
                history.validation.append(validate())
                note(f"Epoch {history.epoch}: validation error rate {history.validation[-1]:.1%}")
                if history.best_epoch == history.epoch:
                    history.best = copy_adapter(model)
                save_checkpoint(checkpoint, stepper, history)
    model.load_state_dict(history.best, strict=False)
    return history


def learning_rate(settings: Train, step: int, steps: int) -> float:
    """The rate at a step counted from 0: a linear warm-up, then a fall towards zero."""
    assert settings.lr is not None, "the recipe must be resolved"
    warmup = int(settings.warmup * steps)
    if step < warmup:
        return settings.lr * (step + 1) / warmup
    done = (step - warmup) / (steps - warmup)
    return settings.lr * ((1 + math.cos(math.pi * done)) / 2 if settings.schedule == "cosine" else 1 - done)


def _finite(losses: list[torch.Tensor], settings: Train) -> list[float]:
    values: list[float] = torch.stack(losses).tolist()
    if not all(map(math.isfinite, values)):
        raise UserError(f"Training diverged: the loss is not a number. Try a train.lr below {settings.lr:g}.")
    return values


@dataclass(frozen=True)
class _Share:
    """Builds one process's share of a step."""

    builder: BatchBuilder
    rank: int
    processes: int

    def __call__(self, step: Step) -> list[Batch] | UserError:
        # Each group starts at another process, so that groups of one window are shared out too.
        groups = [
            replace(group, windows=group.windows[(self.rank + turn) % self.processes :: self.processes])
            for turn, group in enumerate(step)
        ]
        try:
            return [self.builder.batch(group) for group in groups if group.windows]
        except UserError as error:  # raised in a worker, it would come back wrapped in a traceback
            return error


def _load(steps: Sequence[Step], builder: BatchBuilder, accelerator: Accelerator) -> Iterator[list[Batch]]:
    on_cpu = accelerator.device.type == "cpu"
    loader: DataLoader[Step] = DataLoader(
        steps,  # type: ignore[arg-type]
        batch_size=None,
        collate_fn=_Share(builder, accelerator.process_index, accelerator.num_processes),
        num_workers=min(cores() // 4 if on_cpu else cores() - 1, 12),
        pin_memory=accelerator.device.type == "cuda",
    )
    for batches in loader:
        if isinstance(batches, UserError):
            raise batches
        yield batches
