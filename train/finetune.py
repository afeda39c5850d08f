"""The part of a run that needs torch, and that every process takes part in."""

import gc
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..convert.checkpoints import Checkpoint
from ..convert.ctranslate2 import export_untuned, save_tuned
from ..convert.models import public_name
from ..core.errors import Diverged, UserError, suggest
from ..core.files import write_json
from ..core.hardware import cores, peak_memory_mb
from ..core.progress import note
from ..core.window import WINDOW_SECONDS
from ..data_prep.clip import Clip
from ..eval.validation import ValidationSet
from ..experiment.run_folder import RunFolder
from ..pipeline.manifest import Manifest
from ..pipeline.recognizer import Recognizer
from ..pipeline.vocabulary import Term
from ..recipes.schema import Recipe

if TYPE_CHECKING:
    from .seq2seq.labels import LabelTokenizer
    from .seq2seq.model import FittedWhisper

# On audio much longer than it was trained on, a model in a fitted window drops words.
LONG_CLIPS, LONGER = 0.99, 1.25


@dataclass(frozen=True)
class Task:
    recipe: Recipe
    checkpoint: Checkpoint
    start: Path | None  # an adapter
    clips: Sequence[Clip]
    replay: Sequence[Clip]
    terms: list[Term]
    yardstick: ValidationSet
    run: RunFolder
    ceilings: Sequence[float] = ()  # for each epoch, the validation error rate above which the run is given up


def try_device(recipe: Recipe, checkpoint: Checkpoint, start: Path | None) -> None:
    """One training step and one CTranslate2 decode, so that what cannot work here is known before slow work."""
    import torch
    from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers

    from .device import training_device
    from .seq2seq.build import build_model
    from .step import Batch, Stepper

    for name in recipe.train.trackers:
        if name not in (known := LOGGER_TYPE_TO_CLASS):
            raise UserError(f"train.trackers: {name} is not one of {', '.join(known)}.{suggest(name, known)}")
        if name not in map(str, get_available_trackers()):
            raise UserError(f"train.trackers: {name} is not installed. Install it with pip.")
    device = training_device()
    with _memory_advice():
        stepper = Stepper(build_model(checkpoint, start, recipe, device), None, 0, note)
        tokens = torch.arange(4)[None]
        try:
            stepper.step([Batch.of(torch.zeros(1, checkpoint.config["num_mel_bins"], 50), tokens, tokens)], 0).item()
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise UserError(
                f"A trial training step failed on {device.type}: {error}\n"
                "Check that torch was built for this device, or try train.precision=fp32."
            ) from error
    del stepper
    _release()
    Recognizer(export_untuned(checkpoint, recipe.export.quantization)).engine(many=False).try_out()


def tune(task: Task) -> None:
    """Train. The main process then saves the weights, and last of all the record of the training."""
    try:
        _tune(task)
    finally:
        _release()


def _tune(task: Task) -> None:
    import torch
    from accelerate import Accelerator

    from ..data_prep.augment.augmenter import Augmenter
    from .checkpoint import read_history
    from .loop import fit
    from .seq2seq.build import build_model, precision_of
    from .seq2seq.collate import Collator
    from .seq2seq.greedy import decode_shared
    from .seq2seq.labels import LabelTokenizer

    recipe, checkpoint, run, yardstick = task.recipe, task.checkpoint, task.run, task.yardstick
    accelerator = Accelerator(log_with=list(recipe.train.trackers) or None, project_dir=run.logs)
    device, main = accelerator.device, accelerator.is_main_process
    precision = precision_of(recipe, device)
    if main:
        note(f"Training {checkpoint.name} on {device.type} in {precision}, with {cores()} thread(s).")
    # Trackers may upload, so they get numbers and no name or path.
    settings = {**dict(recipe.train), **dict(recipe.lora)}
    accelerator.init_trackers("whisper-adapt", {k: v for k, v in settings.items() if isinstance(v, int | float)})
    tokenizer = LabelTokenizer(checkpoint.tokenizer_file, Manifest.read(task.start or checkpoint.folder).stand_ins)
    clips = [*task.clips, *task.replay]
    tokenizer.adopt([*clips, *yardstick.clips])
    builder = Collator(clips, tokenizer, Augmenter(recipe.augment), checkpoint.config["num_mel_bins"])

    def validate() -> float:
        return yardstick.error_rate(decode_shared(model, tokenizer, yardstick.clips, accelerator, yardstick.read))

    try:
        with _memory_advice():
            model = build_model(checkpoint, task.start, recipe, device)
            history = fit(model, builder, recipe, accelerator, validate, run.checkpoint, task.ceilings)
    except Diverged as error:
        if not (main and (history := read_history(run.checkpoint)).best):
            raise
        model.load_state_dict(history.best, strict=False)
        _save(task, model, tokenizer)
        raise Diverged(f"{error} Epoch {history.best_epoch} is kept: `whisper-adapt export {run.path}`.") from None
    finally:
        for tracker in accelerator.trackers:
            tracker.finish()
    if main:
        manifest = _save(task, model, tokenizer)
        trained = {
            "seconds": history.seconds,
            "clips_per_second": history.clips / history.seconds,
            "peak_memory_mb": peak_memory_mb(),
            "device": device.type,
            "precision": precision,
            "threads": torch.get_num_threads(),
            "processes": accelerator.num_processes,
            "method": recipe.train.method,
            "lr": recipe.train.lr,
            "clips": len(task.clips),
            "audio_seconds": sum(clip.seconds for clip in task.clips),
            "replayed_clips": len(task.replay),
            "model_labelled_clips": sum(clip.is_model_labelled for clip in task.clips),
            "languages": manifest.languages,
            "stand_ins": manifest.stand_ins,
            "losses": [round(loss, 4) for loss in history.losses],
        }
        validation = {"epochs": history.validation, "best_epoch": history.best_epoch}
        write_json(run.training, {"train": trained, "validation": validation})


def _save(task: Task, model: "FittedWhisper", tokenizer: "LabelTokenizer") -> Manifest:
    shares, checkpoint = task.recipe.windows, task.checkpoint
    earlier = Manifest.read(task.start or checkpoint.folder)
    languages = [language for language, _ in Counter(clip.language for clip in task.clips).most_common()]
    longest = min(LONGER * float(np.quantile([clip.seconds for clip in task.clips], LONG_CLIPS)), WINDOW_SECONDS)
    written = {token for clip in task.clips for token in tokenizer.encode(clip.text)}
    suppressed = model.whisper.generation_config.suppress_tokens or ()
    manifest = Manifest(
        base_model=earlier.base_model or public_name(checkpoint.name),
        tuned=True,
        languages=list(dict.fromkeys([*languages, *earlier.languages])),
        stand_ins=tokenizer.stand_ins,
        fitted_seconds=round(longest, 2) if shares.sketched + shares.packed + shares.padded < 1 else 0.0,
        symbols=sorted(written.intersection(suppressed).union(earlier.symbols)),
        tokenizer=task.terms,
    )
    save_tuned(model.tuned, checkpoint, task.run.adapter, task.run.merged, manifest)
    return manifest


@contextmanager
def _memory_advice() -> Iterator[None]:
    from .step import is_out_of_memory

    try:
        yield
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        raise UserError(
            "Memory ran out, and smaller batches cannot help. Choose a smaller model, or train.method=lora with "
            "train.base_bits=4."
        ) from None


def _release() -> None:
    """CTranslate2 has its own allocator, and needs the memory back."""
    import torch

    gc.collect()
    torch.cuda.empty_cache()
