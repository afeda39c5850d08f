"""Faster forward passes for peft's LoRA layers, and a fix that lets bitsandbytes' layers train."""

from functools import partial
from typing import Any

import torch
from peft.tuners.lora import Linear as LoraLinear
from torch import Tensor, nn
from torch.nn.functional import linear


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
    if type(base) is nn.Linear and rows.is_cpu and not any(own.requires_grad for own in base.parameters()):
        given = rows.to(base.weight.dtype), base.weight, base.bias, down, up, scale
        outputs: Tensor = _Adapted.apply(*given)  # type: ignore[no-untyped-call]
    else:
        outputs = base(rows)
        outputs.addmm_(rows @ (down.to(outputs.dtype) * scale).T, up.to(outputs.dtype).T)
    return outputs.view(*inputs.shape[:-1], -1)


class _Adapted(torch.autograd.Function):
    """A frozen linear layer with its adapter. benchmarks/autograd.py finds it only 1% faster than autograd."""

    @staticmethod
    def forward(
        context: Any, rows: Tensor, weight: Tensor, bias: Tensor | None, down: Tensor, up: Tensor, scale: float
    ) -> Tensor:
        down, up, context.scale = down.to(rows.dtype), up.to(rows.dtype), scale
        thin = rows @ down.T
        context.save_for_backward(rows, weight, down, up, thin)
        return linear(rows, weight, bias).addmm_(thin, up.T, alpha=scale)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, None, None, Tensor, Tensor, None]:
        rows, weight, down, up, thin = context.saved_tensors
        of_thin = (gradient @ up).mul_(context.scale)
        of_rows = (gradient @ weight).addmm_(of_thin, down) if context.needs_input_grad[0] else None
        return of_rows, None, None, of_thin.T @ rows, (thin.T @ gradient).T * context.scale, None
