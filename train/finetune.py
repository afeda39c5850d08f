"""The training loop. Every process of a launch runs it; step.py has the optimizer step."""

import math
import time
from collections.abc import Callable, Sequence
from statistics import fmean

import torch
from accelerate import Accelerator
from threadpoolctl import threadpool_limits
from torch import Tensor

from ..core.errors import Diverged, Interrupted, StoppedEarly
from ..core.hardware import cores, peak_memory_mb
from ..core.progress import note, progress
from ..core.runtime import keep_freed_memory
from ..eval.schema import Results, TrainingSummary, ValidationSummary
from ..recipes.schema import Train
from .checkpoint import History, copy_adapter, read_history, resume, save_checkpoint
from .device import managed_memory, precision_of
from .interpolation import EncoderInterpolation
from .objective import Objective
from .sampler import Step
from .signals import held_signals
from .step import Stepper
from .task import Task, trains_ctc

LOSS_STEPS = 10  # on a GPU, losses are read back this many steps at a time
# The adaptive schedule: the loss a token from which the whole rate is used, the least share of it, and its memory.
FULL_RATE_LOSS, MIN_RATE_SHARE, RECENT_STEPS = 1.3, 0.3, 20


@managed_memory()
def finetune(task: Task) -> Results:
    """Train, and save the best epoch's weights. The main process returns the `train` and `validation` results."""
    recipe = task.recipe
    accelerator = Accelerator(log_with=list(recipe.train.trackers) or None, project_dir=task.logs)
    device, precision = accelerator.device.type, precision_of(recipe, accelerator.device)
    if accelerator.is_main_process:
        note(f"Training {task.base.name} on {device} in {precision}, with {cores()} thread(s).")
    # Trackers may upload, so they get numbers and no name or path.
    settings = {**dict(recipe.train), **dict(recipe.lora)}
    accelerator.init_trackers("whisper-adapt", {k: v for k, v in settings.items() if isinstance(v, int | float)})
    try:
        objective = _objective(task, accelerator)
        interpolation = EncoderInterpolation(objective.model, task)
        history = TrainingLoop(objective).fit()
    except Diverged as error:
        if not (accelerator.is_main_process and (history := read_history(task.state_file)).best):
            raise
        objective.model.load_state_dict(history.best, strict=False)
        interpolation.apply()
        objective.save()
        raise Diverged(
            f"{error} Epoch {history.best_epoch} is kept: `whisper-adapt export {task.adapter.parent}`."
        ) from None
    finally:
        for tracker in accelerator.trackers:
            tracker.finish()
    if not accelerator.is_main_process:
        return {}
    interpolation.apply()
    manifest = objective.save()
    summary = TrainingSummary(
        seconds=history.seconds,
        clips_per_second=history.clips / history.seconds,
        peak_memory_mb=peak_memory_mb(),
        device=device,
        precision=precision,
        threads=torch.get_num_threads(),
        processes=accelerator.num_processes,
        method=recipe.train.method,
        lr=recipe.train.lr,
        summed_lr=history.summed_lr,
        clips=len(task.clips),
        audio_seconds=sum(clip.seconds for clip in task.clips),
        replayed_clips=len(task.replay),
        model_labelled_clips=sum(clip.is_model_labelled for clip in task.clips),
        languages=manifest.languages,
        stand_ins=manifest.stand_ins,
        losses=[round(loss, 4) for loss in history.losses],
    )
    curves = ValidationSummary(epochs=history.validation, ordinary_epochs=history.ordinary)
    if task.is_pretraining:
        curves["codebook_use"] = history.codebook_use
    return {"train": summary, "validation": curves | {"best_epoch": history.best_epoch}}


def _objective(task: Task, accelerator: Accelerator) -> Objective:
    """Each family imports its own part of transformers, which takes seconds."""
    if task.is_pretraining:
        from .ctc.pretraining import PretrainingObjective

        return PretrainingObjective(task, accelerator)
    if trains_ctc(task.recipe, task.base):
        from .ctc.objective import CtcObjective

        return CtcObjective(task, accelerator)
    from .seq2seq.objective import WhisperObjective

    return WhisperObjective(task, accelerator)


class TrainingLoop:
    """Trains an objective's model, from the saved training state if there is one."""

    def __init__(self, objective: Objective) -> None:
        self.objective, self.accelerator, self.task = objective, objective.accelerator, objective.task
        self.settings, self.on_cpu = self.task.recipe.train, self.accelerator.device.type == "cpu"
        torch.set_num_threads(cores())
        keep_freed_memory()
        self.total_steps = sum(len(objective.steps(epoch)) for epoch in range(objective.epochs))
        self.stepper = Stepper(objective.model, self.accelerator, self.settings.weight_decay)
        self.history = resume(self.task.state_file, self.stepper)

    def fit(self) -> History:
        """Run the remaining epochs, and leave the model with the best epoch's weights."""
        history, ceilings, main = self.history, self.task.ceilings, self.accelerator.is_main_process
        if history.losses and main:
            note(f"Resuming after step {len(history.losses)} of {self.total_steps}.")
        bar = progress("Training", self.total_steps, len(history.losses), quiet=not main)
        with bar as advance, threadpool_limits({"libscipy_openblas": 1}):  # its threads would spin against torch's
            while history.epoch < self.objective.epochs:
                if 0 < history.epoch <= len(ceilings) and history.validation[-1] > ceilings[history.epoch - 1]:
                    raise StoppedEarly(
                        f"stopped after epoch {history.epoch}, at {history.validation[-1]:.1%} on validation"
                    )
                self._train(self.objective.steps(history.epoch)[history.step :], advance)
                found = self.objective.review(history)
                history.epoch, history.step = history.epoch + 1, 0
                if main:
                    note(f"Epoch {history.epoch}: {found}")
                    if history.best_epoch == history.epoch:
                        history.best = copy_adapter(self.objective.model)
                    save_checkpoint(self.task.state_file, self.stepper, history)
        self.objective.model.load_state_dict(history.best, strict=False)
        return history

    def _train(self, steps: Sequence[Step], advance: Callable[[str], None]) -> None:
        """Take an epoch's remaining steps. The last is saved, so that a signal may stop validation at once."""
        history, settings, total = self.history, self.settings, self.total_steps
        saved = ticked = time.perf_counter()
        unread: list[tuple[Tensor, float]] = []
        with held_signals() as signals:
            for step, batches in zip(steps, self.objective.batches(steps), strict=True):
                number = len(history.losses) + len(unread)
                torch.manual_seed(settings.seed * total + number)  # for dropout
                if (frozen := number < settings.frozen_encoder * total) != self.stepper.model.encoder_frozen:
                    self.stepper.freeze_encoder(frozen)
                rate = learning_rate(settings, number, total, history.losses)
                unread.append((self.stepper.step(batches, rate), rate))
                history.step += 1
                history.clips += self.objective.corpus_clips(step)

                is_due = time.perf_counter() - saved >= settings.checkpoint_seconds
                stop, late = self._in_any_process(bool(signals), is_due)
                save = stop or late or step is steps[-1]
                if self.on_cpu or save or history.step % LOSS_STEPS == 0 or not history.losses:
                    self._record(unread)
                history.seconds += time.perf_counter() - ticked
                if save and self.accelerator.is_main_process:
                    save_checkpoint(self.task.state_file, self.stepper, history)
                    saved = time.perf_counter()
                if stop:
                    break
                speed = history.clips / history.seconds
                advance(f"loss {fmean(history.losses[-LOSS_STEPS:]):.3f}  {speed:.1f} clips/s")
                ticked = time.perf_counter()
            if self._in_any_process(bool(signals), now=True)[0]:  # this also waits for the main process to save
                raise Interrupted(f"Stopped and saved after step {len(history.losses)}. The same command goes on.")

    def _in_any_process(self, *flags: bool, now: bool = False) -> list[bool]:
        """Combine each flag over the processes, so that all act at the same step. GPUs sync only every few steps."""
        if self.accelerator.num_processes == 1:
            return list(flags)
        if not (now or self.on_cpu or self.history.step % LOSS_STEPS == 0):
            return [False] * len(flags)
        own = torch.tensor(flags, dtype=torch.float32, device=self.accelerator.device)
        return [count > 0 for count in self.accelerator.reduce(own, "sum").tolist()]

    def _record(self, unread: list[tuple[Tensor, float]]) -> None:
        """Move losses from the device to the history and the trackers, with the rate of each step."""
        losses, rates = zip(*unread, strict=True)
        for loss, rate in zip(torch.stack(losses).tolist(), rates, strict=True):
            number = len(self.history.losses)
            if not math.isfinite(loss):
                advice = f"Try a train.lr below {self.settings.lr:g}."
                raise Diverged(f"Training diverged at step {number + 1}: the loss is not a number. {advice}")
            self.history.losses.append(loss)
            self.history.summed_lr += rate
            self.accelerator.log({"train/loss": loss, "train/lr": rate}, step=number + 1)
        unread.clear()


def learning_rate(settings: Train, step: int, steps: int, losses: Sequence[float] = ()) -> float:
    """Return the rate at a step counted from 0: a linear warm-up, then a linear or cosine decay to zero.

    The adaptive schedule is the linear one, scaled down while the recent `losses` are low. AdamW's steps do not
    shrink with the gradient, so on speech that the model already fits, they would mostly add noise and forgetting.
    """
    assert settings.lr is not None, "the recipe must be resolved"
    peak, warmup = settings.lr, int(settings.warmup * steps)
    if settings.schedule == "adaptive" and losses:
        peak *= min(1.0, max(MIN_RATE_SHARE, (fmean(losses[-RECENT_STEPS:]) / FULL_RATE_LOSS) ** 2))
    if step < warmup:
        return peak * (step + 1) / warmup
    done = (step - warmup) / (steps - warmup)
    return peak * ((1 + math.cos(math.pi * done)) / 2 if settings.schedule == "cosine" else 1 - done)
