"""The training loop."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from accelerate import Accelerator
from threadpoolctl import threadpool_limits

from ..core.errors import Diverged, Interrupted, StoppedEarly
from ..core.hardware import cores
from ..core.progress import note, progress
from ..core.runtime import keep_freed_memory
from ..recipes.schema import Recipe, Train
from .checkpoint import History, copy_adapter, resume, save_checkpoint
from .seq2seq.collate import Collator
from .seq2seq.feeding import feed
from .seq2seq.model import FittedWhisper
from .seq2seq.sampler import EpochSampler, Step
from .signals import held_signals
from .step import Stepper

LOSS_STEPS = 10  # losses are read from the device this many at a time


def fit(
    model: FittedWhisper,
    collator: Collator,
    recipe: Recipe,
    accelerator: Accelerator,
    validate: Callable[[], float],
    checkpoint: Path,
    ceilings: Sequence[float] = (),
) -> History:
    """Train, from the checkpoint if there is one, and leave the model with its best weights.

    `validate` gives the model's present error rate, in every process. A run whose rate after an epoch is above
    that epoch's ceiling goes no further.
    """
    settings, main = recipe.train, accelerator.is_main_process
    torch.set_num_threads(cores())
    keep_freed_memory()
    planner = EpochSampler(
        collator.clips, collator.token_counts, recipe.windows, settings, collator.augmenter.draw_speed
    )
    lengths = [len(planner.epoch(epoch)) for epoch in range(settings.epochs)]
    if any(clip.replayed for clip in collator.clips):
        model.keep_reference()
    stepper = Stepper(model, accelerator, settings.weight_decay, note)
    history = resume(checkpoint, stepper)
    if history.losses and main:
        note(f"Resuming after step {len(history.losses)} of {sum(lengths)}.")
    loop = _Loop(stepper, collator, settings, accelerator, history, checkpoint, sum(lengths))

    bar = progress("Training", sum(lengths), len(history.losses), quiet=not main)
    # numpy's BLAS threads would spin against torch's.
    with bar as advance, threadpool_limits({"libscipy_openblas": 1}):
        while history.epoch < settings.epochs:
            if 0 < history.epoch <= len(ceilings) and history.validation[-1] > ceilings[history.epoch - 1]:
                raise StoppedEarly(
                    f"stopped after epoch {history.epoch}, at {history.validation[-1]:.1%} on validation"
                )
            loop.run(planner.epoch(history.epoch)[history.step :], advance)
            history.validation.append(validate())
            history.epoch, history.step = history.epoch + 1, 0
            accelerator.log({"validation/error_rate": history.validation[-1]}, step=len(history.losses))
            if main:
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


@dataclass(frozen=True)
class _Loop:
    stepper: Stepper
    collator: Collator
    settings: Train
    accelerator: Accelerator
    history: History
    checkpoint: Path
    total: int  # steps in the run

    def run(self, steps: Sequence[Step], advance: Callable[[str], None]) -> None:
        """The rest of an epoch. It is saved by the end, so that a signal may stop validation at once."""
        history, settings = self.history, self.settings
        saved = ticked = time.perf_counter()
        unread: list[torch.Tensor] = []
        with held_signals() as signals:
            for step, batches in zip(steps, feed(steps, self.collator, self.accelerator), strict=True):
                number = len(history.losses) + len(unread)
                torch.manual_seed(settings.seed * self.total + number)  # for dropout
                if (frozen := number < settings.frozen_encoder * self.total) != self.stepper.model.encoder_frozen:
                    self.stepper.freeze_encoder(frozen)
                unread.append(self.stepper.step(batches, learning_rate(settings, number, self.total)))
                history.step += 1
                history.clips += sum(group.clips for group in step)

                stop, late = self._agreed(bool(signals), time.perf_counter() - saved >= settings.checkpoint_seconds)
                due = stop or late or step is steps[-1]
                if self._on_cpu or due or history.step % LOSS_STEPS == 0 or not history.losses:
                    self._read(unread)
                history.seconds += time.perf_counter() - ticked
                if due and self.accelerator.is_main_process:
                    save_checkpoint(self.checkpoint, self.stepper, history)
                    saved = time.perf_counter()
                if stop:
                    break
                recent = history.losses[-LOSS_STEPS:]
                advance(f"loss {sum(recent) / len(recent):.3f}  {history.clips / history.seconds:.1f} clips/s")
                ticked = time.perf_counter()
            if self._agreed(bool(signals), now=True)[0]:  # also holds the others until the main process has saved
                raise Interrupted(f"Stopped and saved after step {len(history.losses)}. The same command goes on.")

    @property
    def _on_cpu(self) -> bool:
        return bool(self.accelerator.device.type == "cpu")

    def _agreed(self, *flags: bool, now: bool = False) -> list[bool]:
        """For each flag, whether any process has it, so that all act at the same step.

        GPUs ask each other only now and then, as it makes them wait.
        """
        if self.accelerator.num_processes == 1:
            return list(flags)
        if not (now or self._on_cpu or self.history.step % LOSS_STEPS == 0):
            return [False] * len(flags)
        own = torch.tensor(flags, dtype=torch.float32, device=self.accelerator.device)
        return [count > 0 for count in self.accelerator.reduce(own, "sum").tolist()]

    def _read(self, unread: list[torch.Tensor]) -> None:
        for loss in torch.stack(unread).tolist():
            number = len(self.history.losses)
            if not math.isfinite(loss):
                raise Diverged(
                    f"Training diverged at step {number + 1}: the loss is not a number. "
                    f"Try a train.lr below {self.settings.lr:g}."
                )
            self.history.losses.append(loss)
            rate = learning_rate(self.settings, number, self.total)
            self.accelerator.log({"train/loss": loss, "train/lr": rate}, step=number + 1)
        unread.clear()
