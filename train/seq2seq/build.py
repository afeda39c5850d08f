"""Building the model to train: which weights learn, and in what form the rest are held."""

import dataclasses
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from torch import nn

from ...convert.checkpoints import Checkpoint
from ...convert.weights import load_tuned, with_adapter
from ...core.errors import UserError, suggest
from ...recipes.schema import Recipe
from ..device import DTYPES, precision_of, quantized
from ..layers import prepare_layers
from .model import FittedWhisper

OWN_OPTIONS = {"r": "lora.rank", "lora_alpha": "lora.alpha", "target_modules": "lora.layers"}
# The others, such as PiSSA, also change the base weights, into which the adapter could then not be merged.
INITS = (True, "gaussian", "orthogonal")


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
    lora, parts = recipe.lora, recipe.train.parts
    known = [field.name for field in dataclasses.fields(LoraConfig)]
    for name in lora.options:
        if name in OWN_OPTIONS:
            raise UserError(f"lora.options: set {OWN_OPTIONS[name]} instead of {name}.")
        if name not in known:
            raise UserError(f"lora.options: peft's LoraConfig has no {name}.{suggest(name, known)}")
    if lora.options.get("init_lora_weights", True) not in INITS:
        raise UserError("lora.options: init_lora_weights must be true, gaussian or orthogonal, which keep the base.")
    layers = list(lora.layers) if parts == "both" else rf".*\.{parts}\..*\.({'|'.join(lora.layers)})"
    try:
        config = LoraConfig(r=lora.rank, lora_alpha=lora.alpha, target_modules=layers, **lora.options)  # type: ignore[arg-type]
        return get_peft_model(whisper, config)
    except (AttributeError, NotImplementedError, TypeError, ValueError) as error:
        raise UserError(f"lora.options: peft refuses them ({error}).") from None
