"""Faster forward passes for peft's LoRA layers, and a fix that lets bitsandbytes' layers train."""

from functools import partial
from typing import Any

from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn


def prepare_layers(model: nn.Module) -> None:
    for layer in model.modules():
        # Outside training mode, bitsandbytes would repack 4-bit weights for a CPU kernel that only does inference.
        if hasattr(layer, "support_avx512bf16_for_cpu"):
            vars(layer)["support_avx512bf16_for_cpu"] = False
        if isinstance(layer, LoraLinear) and _is_plain(layer):
            layer.forward = partial(_adapted_linear, layer)  # type: ignore[method-assign]


def _is_plain(layer: Any) -> bool:
    undropped = isinstance(layer.lora_dropout["default"], nn.Identity)
    return undropped and not layer.lora_variant and layer.lora_B["default"].bias is None


def _adapted_linear(layer: Any, inputs: Tensor) -> Tensor:
    """peft's LoRA layer, without its casts of the activations and its separate passes to scale and add."""
    rows, base, scale = inputs.flatten(0, -2), layer.base_layer, layer.scaling["default"]
    down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight
    outputs: Tensor = base(rows)
    outputs.addmm_(rows @ (down.to(outputs.dtype) * scale).T, up.to(outputs.dtype).T)
    return outputs.view(*inputs.shape[:-1], -1)
