"""What the batches of CTC and of pretraining share: they are tensors with a row for each clip."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from ...core.window import HOP
from ..device import to_device


@dataclass(frozen=True)
class ClipBatch:
    audio: Tensor  # (clips, samples), padded with zeros

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.audio), self.audio.shape[1] // HOP

    def split(self, frames: float) -> list[Self]:
        size = max(1, int(min(frames / self.shape[1], len(self.audio))))
        return [type(self)(*parts) for parts in zip(*(part.split(size) for part in vars(self).values()), strict=True)]

    def to(self, device: torch.device) -> Self:
        return type(self)(*(to_device(part, device) for part in vars(self).values()))
