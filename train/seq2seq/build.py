"""Building the model to train: which weights learn, and in what form the rest are held."""

from pathlib import Path
from typing import Any

import torch
from torch import nn

from ...convert.checkpoints import Checkpoint
from ...convert.weights import load_tuned, with_adapter
from ...core.errors import UserError
from ...recipes.schema import Recipe
from ..adapters import with_lora
from ..device import DTYPES, precision_of, quantized
from ..layers import prepare_layers
from .model import FittedWhisper


def build_model(checkpoint: Checkpoint, adapter: Path | None, recipe: Recipe, device: torch.device) -> FittedWhisper:
    """Return the model as training starts. `adapter` is an earlier run's, to go on from."""
    settings, dtype = recipe.train, DTYPES[precision_of(recipe, device)]
    if settings.method == "full":
        model = load_tuned(checkpoint, adapter)
        model = (model.merge_and_unload() if adapter else model).requires_grad_()
        model.model.encoder.embed_positions.requires_grad_(False)  # a fixed table of sines
        if settings.decoder_layers:
            _keep_decoder_layers(model, settings.decoder_layers)
    else:
        whisper = checkpoint.load(dtype, **quantized(settings.base_bits, dtype, device))
        torch.manual_seed(settings.seed)
        model = with_adapter(whisper, adapter, is_trainable=True) if adapter else _with_lora(whisper, recipe)
    for name, weight in model.named_parameters():
        if settings.parts != "both" and f".{settings.parts}." not in name:
            weight.requires_grad_(False)
        if weight.requires_grad:
            weight.data = weight.data.float()
    fitted = FittedWhisper(model, dtype, settings.gradient_checkpointing).to(device)
    if not fitted.adapter():
        raise UserError(f"The adapter that training starts from has no weights in the {settings.parts}.")
    prepare_layers(fitted)
    return fitted


def build_teacher(checkpoint: Checkpoint, adapter: Path | None, recipe: Recipe, device: torch.device) -> FittedWhisper:
    """Return the whole model that training starts from, without the new adapter, which would only slow it."""
    dtype = DTYPES[precision_of(recipe, device)]
    whisper = checkpoint.load(dtype, **quantized(recipe.train.base_bits, dtype, device))
    fitted = FittedWhisper(with_adapter(whisper, adapter) if adapter else whisper, dtype).to(device)
    prepare_layers(fitted)
    return fitted


def _keep_decoder_layers(whisper: Any, count: int) -> None:
    """Prune the decoder to `count` layers, evenly spaced from the first to the last."""
    decoder, held = whisper.model.decoder, whisper.config.decoder_layers
    if count > held:
        raise UserError(f"train.decoder_layers={count}: this model's decoder has only {held}.")
    if count == held:
        return
    decoder.layers = nn.ModuleList(decoder.layers[place] for place in torch.linspace(0, held - 1, count).round().int())
    for place, layer in enumerate(decoder.layers):
        layer.self_attn.layer_idx = layer.encoder_attn.layer_idx = place
    whisper.config.decoder_layers, whisper.generation_config.alignment_heads = count, None


def _with_lora(whisper: Any, recipe: Recipe) -> Any:
    names, parts = recipe.lora.layers, recipe.train.parts
    return with_lora(whisper, recipe.lora, list(names) if parts == "both" else rf".*\.{parts}\..*\.({'|'.join(names)})")
