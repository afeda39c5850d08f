"""Checks that training can work, made before any slow step."""

from collections.abc import Sequence
from pathlib import Path

import torch
from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers

from ..convert.checkpoints import Checkpoint
from ..convert.ctranslate2 import export_untuned
from ..core.errors import UserError, refuse, suggest
from ..core.tokens import Tokens
from ..data_prep.clip import SPLITS, Clip, stand_ins_of
from ..pipeline.recognizer import Recognizer
from ..recipes.schema import Recipe
from .device import managed_memory, training_device
from .seq2seq.build import build_model
from .seq2seq.loss import Batch
from .step import Stepper


def check_device(recipe: Recipe, base: Checkpoint, start: Path | None) -> None:
    """Take one training step, and decode once with CTranslate2."""
    for name in recipe.train.trackers:
        if name not in (known := LOGGER_TYPE_TO_CLASS):
            raise UserError(f"train.trackers: {name} is not one of {', '.join(known)}.{suggest(name, known)}")
        if name not in map(str, get_available_trackers()):
            raise UserError(f"train.trackers: {name} is not installed. Install it with pip.")
    _trial_step(recipe, base, start)
    Recognizer(export_untuned(base, recipe.export.quantization)).backends.ctranslate2(many=False).warm_up()


@managed_memory()
def _trial_step(recipe: Recipe, base: Checkpoint, start: Path | None) -> None:
    device, tokens = training_device(), torch.arange(4)[None]
    stepper = Stepper(build_model(base, start, recipe, device), None, 0)
    try:
        stepper.step([Batch.of(torch.zeros(1, base.config["num_mel_bins"], 50), tokens, tokens)], 0).item()
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        advice = "Check that torch was built for this device, or try train.precision=fp32."
        raise UserError(f"A trial training step failed on {device.type}: {error}\n{advice}") from error


def check_splits(clips: Sequence[Clip], base: Checkpoint) -> None:
    """Refuse a corpus with an empty split, or with a language for which the model has no token."""
    tokens = Tokens(base.tokenizer_file)
    tokens.add_stand_ins(stand_ins_of(clips))
    languages = {clip.language: clip.origin for clip in reversed(clips)}
    message = "{}: this model has no token for the language {!r}; choose another model"
    problems = [message.format(origin, code) for code, origin in languages.items() if not tokens.knows(code)]
    filled = {clip.split for clip in clips if clip.text and (clip.weight or clip.split != "train")}
    advice = "the {0} split is empty: add transcribed rows, or mark some as {0} in a split column"
    problems += [advice.format(split) for split in SPLITS if split not in filled]
    refuse("The corpus cannot be trained on as it is:", problems)
