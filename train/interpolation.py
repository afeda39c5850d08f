"""Taking back part of what the encoder learnt from synthetic voices, as in Wortsman et al.'s WiSE-FT (2022).

The decoder learns the domain's text, which is real. The encoder learns the noise, but also the few voices.
"""

import torch

from .model import TrainedModel
from .seq2seq.model import FittedWhisper
from .task import Task


class EncoderInterpolation:
    """Made before training, so that it holds the weights at which the encoder starts."""

    def __init__(self, model: TrainedModel, task: Task) -> None:
        self._kept = task.recipe.train.encoder_kept
        # A CTC head is learnt anew, and suits only the encoder that it was learnt with.
        applies = self._kept < 1 and isinstance(model, FittedWhisper) and all(clip.is_synthetic for clip in task.clips)
        # LoRA's change is the product of two matrices, and so is scaled by scaling the second.
        self._starts = [
            (weight, weight.detach().to("cpu", copy=True))
            for name, weight in model.adapter().items()
            if applies and ".encoder." in name and ".lora_A." not in name
        ]

    @torch.no_grad()
    def apply(self) -> None:
        for weight, start in self._starts:
            weight.lerp_(start.to(weight.device), 1 - self._kept)
