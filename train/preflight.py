"""Checks that training can work, made before any slow step."""

from collections.abc import Sequence
from pathlib import Path

import torch
from accelerate.tracking import LOGGER_TYPE_TO_CLASS, get_available_trackers

from ..convert.checkpoints import Checkpoint
from ..convert.exports import export_untuned
from ..core.alphabet import Alphabet
from ..core.errors import UserError, refuse, suggest
from ..core.tokens import Tokens
from ..core.window import SAMPLE_RATE
from ..data_prep.clip import SPLITS, Clip, stand_ins_of
from ..pipeline.recognizer import Recognizer
from ..recipes.schema import Recipe
from .device import managed_memory, training_device
from .model import TrainedModel, TrainingBatch
from .seq2seq.build import build_model
from .seq2seq.loss import Batch
from .step import Stepper
from .task import trains_ctc


def check_device(recipe: Recipe, base: Checkpoint, start: Path | None) -> None:
    """Take one training step, and if the model is a Whisper, decode once with CTranslate2."""
    for name in recipe.train.trackers:
        if name not in (known := LOGGER_TYPE_TO_CLASS):
            raise UserError(f"train.trackers: {name} is not one of {', '.join(known)}.{suggest(name, known)}")
        if name not in map(str, get_available_trackers()):
            raise UserError(f"train.trackers: {name} is not installed. Install it with pip.")
    _trial_step(recipe, base, start)
    if not base.is_ctc:
        Recognizer(export_untuned(base, recipe.export.quantization)).whisper.backends.ctranslate2(many=False).warm_up()


def _model_and_batch(recipe: Recipe, base: Checkpoint, start: Path | None) -> tuple[TrainedModel, TrainingBatch]:
    device, tokens = training_device(), torch.arange(4)[None]
    if not trains_ctc(recipe, base):
        features = torch.zeros(1, base.config["num_mel_bins"], 50)
        return build_model(base, start, recipe, device), Batch.of(features, tokens, tokens)
    from ..convert.ctc.onnx import check_quantization
    from .ctc.batch import CtcBatch
    from .ctc.model import CtcModel

    model = CtcModel(base, start, Alphabet.of(["ab"]), recipe, device)
    check_quantization(model.network, recipe.export.quantization)
    return model, CtcBatch(torch.randn(1, SAMPLE_RATE // 2), torch.zeros(1, 1, 1), tokens[:, 1:], torch.zeros(1, 0))


@managed_memory()
def _trial_step(recipe: Recipe, base: Checkpoint, start: Path | None) -> None:
    model, batch = _model_and_batch(recipe, base, start)
    try:
        Stepper(model, None, 0).step([batch], 0).item()
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        advice = "Check that torch was built for this device, or try train.precision=fp32."
        raise UserError(f"A trial training step failed on {model.device.type}: {error}\n{advice}") from error


def check_splits(clips: Sequence[Clip], whisper: Checkpoint | None) -> None:
    """Refuse a corpus with an empty split, or with a language for which the Whisper to be tuned has no token."""
    problems = []
    if whisper:
        tokens = Tokens(whisper.tokenizer_file, stand_ins_of(clips))
        languages = {clip.language: clip.origin for clip in reversed(clips)}
        message = "{}: this model has no token for the language {!r}; choose another model"
        problems = [message.format(origin, code) for code, origin in languages.items() if not tokens.knows(code)]
    filled = {clip.split for clip in clips if clip.text and (clip.weight or clip.split != "train")}
    advice = "the {0} split is empty: add transcribed rows, or mark some as {0} in a split column"
    problems += [advice.format(split) for split in SPLITS if split not in filled]
    refuse("The corpus cannot be trained on as it is:", problems)
