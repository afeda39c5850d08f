"""One optimizer step. Imports only torch, transformers, peft and accelerate."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from accelerate import Accelerator
from torch import Tensor
from torch.nn.functional import cross_entropy, pad

from .model import FittedWhisper

IGNORED = -100  # a target that carries no loss
LOGIT_STEP = 16  # logits are computed for a multiple of this many positions, to keep shapes few
TYPICAL_TOKENS = 128  # keeps a summed loss near the size that fp16's loss scale expects
MAX_GRADIENT_NORM = 1.0
DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


class Batch(NamedTuple):
    features: Tensor  # (windows, bins, frames)
    inputs: Tensor  # (windows, length)
    labelled: Tensor  # flat indices into `inputs`, so that logits are computed only where there is a label
    targets: Tensor  # one for each of those
    positions: Tensor | None  # with `bias`, describes sketched padding
    bias: Tensor | None

    @classmethod
    def of(
        cls,
        features: Tensor,
        inputs: Tensor,
        targets: Tensor,
        positions: Tensor | None = None,
        bias: Tensor | None = None,
    ) -> Self:
        """From targets shaped like the inputs."""
        labelled = (targets.flatten() != IGNORED).nonzero()[:, 0]
        extra = (0, -len(labelled) % LOGIT_STEP)
        wanted = pad(targets.flatten()[labelled], extra, value=IGNORED)
        return cls(features, inputs, pad(labelled, extra), wanted, positions, bias)

    def to(self, device: torch.device) -> "Batch":
        return Batch._make(None if part is None else part.to(device, non_blocking=True) for part in self)


def choose_precision(device: torch.device) -> str:
    """Half precision where the hardware computes in it; emulated bf16 is many times slower than fp32."""
    if device.type == "cuda":
        return "bf16" if torch.cuda.get_device_capability(device)[0] >= 8 else "fp16"
    features = torch.cpu.get_capabilities() if device.type == "cpu" else {}
    return "bf16" if features.get("avx512_bf16") or features.get("amx_bf16") else "fp32"


def summed_loss(model: FittedWhisper, batch: Batch) -> Tensor:
    with model.autocast():
        states = model.encode(batch.features, batch.positions, batch.bias)
        decoded = model.decode(batch.inputs, states, batch.bias)
        logits = model.logits(decoded.flatten(0, 1)[batch.labelled])
    return cross_entropy(logits.float(), batch.targets, ignore_index=IGNORED, reduction="sum")


class Stepper:
    """AdamW on the adapter. Every token weighs the same, however a step is cut into batches or processes."""

    def __init__(self, model: FittedWhisper, accelerator: Accelerator, weight_decay: float) -> None:
        self.model, self.accelerator = model, accelerator
        weights = list(model.adapter().values())
        self.optimizer = torch.optim.AdamW(weights, betas=(0.9, 0.98), weight_decay=weight_decay, fused=True)
        self.scaler = torch.amp.GradScaler(model.device.type, enabled=model.dtype == torch.float16)
        # The gradients, the loss and the token count share one buffer: one exchange between processes.
        sizes = [weight.numel() for weight in weights]
        self.sums = torch.zeros(sum(sizes) + 2, device=model.device)
        self.gradient, self.totals = self.sums[:-2], self.sums[-2:]
        for weight, gradient in zip(weights, self.gradient.split(sizes), strict=True):
            weight.grad = gradient.view_as(weight)

    def step(self, batches: Sequence[Batch], lr: float) -> Tensor:
        """Learn from this process's batches. Returns the mean loss a token, still on the device."""
        self.sums.zero_()
        for batch in batches:
            batch = batch.to(self.model.device)
            loss = summed_loss(self.model, batch)
            self.scaler.scale(loss / TYPICAL_TOKENS).backward()
            self.totals += torch.stack([loss.detach(), (batch.targets != IGNORED).sum()])
        if self.accelerator.num_processes > 1:
            self.sums.copy_(self.accelerator.reduce(self.sums, "sum"))
        loss, tokens = self.totals
        self.scaler.scale(loss)  # starts the scaler in a process that had no batch
        self.scaler.unscale_(self.optimizer)
        self.gradient *= TYPICAL_TOKENS / tokens
        self.gradient *= (MAX_GRADIENT_NORM / self.gradient.norm()).clamp(max=1)
        self.optimizer.param_groups[0]["lr"] = lr
        self.scaler.step(self.optimizer)
        self.scaler.update()
        return torch.div(loss, tokens)
