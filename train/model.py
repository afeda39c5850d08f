"""A model and a batch as the optimizer step sees them, whatever their family."""

from collections.abc import Sequence
from typing import Any, Protocol, Self

import psutil
import torch
from torch import Tensor, nn

ACTIVATIONS_A_LAYER = 20  # tensors of the model's width that a layer keeps for its backward pass


class TrainedModel(nn.Module):
    """It computes in `dtype`, and the weights that are trained stay in fp32.

    With `checkpointing=None`, activations are recomputed only for batches that would otherwise take a quarter of
    the device's memory.
    """

    def __init__(self, dtype: torch.dtype, checkpointing: bool | None) -> None:
        super().__init__()
        self.dtype, self.checkpointing, self.encoder_frozen = dtype, checkpointing, False

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def adapter(self) -> dict[str, nn.Parameter]:
        """Return the trainable weights: the LoRA matrices, or in full fine-tuning nearly all."""
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def rate_factor(self, name: str) -> float:
        """Return the multiple of the learning rate at which a weight learns."""
        return 1.0

    def set_dropout(self, on: bool) -> None:
        self.train(on)

    def autocast(self) -> torch.autocast:
        half = self.dtype != torch.float32
        return torch.autocast(self.device.type, self.dtype if half else None, enabled=half)

    def recomputes(self, held_bytes: float) -> bool:
        """Whether to recompute activations that would take so much memory."""
        if self.checkpointing is not None or not torch.is_grad_enabled():
            return bool(self.checkpointing) and torch.is_grad_enabled()
        gpu = torch.cuda.get_device_properties(self.device) if self.device.type == "cuda" else None
        return bool(held_bytes > (gpu.total_memory if gpu else psutil.virtual_memory().total) / 4)


class TrainingBatch(Protocol):
    @property
    def shape(self) -> tuple[int, int]:
        """Its rows, and the frames of each."""

    def split(self, frames: float) -> Sequence[Self]:
        """Divide the batch into parts of at most this many frames in all, but of at least one row."""

    def to(self, device: torch.device) -> Self: ...

    def loss(self, model: Any) -> tuple[Tensor, Tensor]:
        """Return the loss summed over the tokens, and their number."""
