"""A batch of windows, and Whisper's loss on it."""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, kl_div, pad

from ..device import to_device
from .model import FittedWhisper

IGNORED = -100  # a target that carries no loss
LOGIT_STEP = 16  # logits are computed for a multiple of this many positions, to keep shapes few
REPLAY_WEIGHT = 4.0  # of a replayed token, beside one of the corpus


class Batch(NamedTuple):
    features: Tensor  # (windows, bins, frames)
    inputs: Tensor  # (windows, length)
    labelled: Tensor  # flat indices into `inputs`, so that logits are computed only where there is a label
    targets: Tensor  # one for each of those
    positions: Tensor | None = None  # with `bias`, describes sketched padding
    bias: Tensor | None = None
    replayed: bool = False  # whether the loss is the divergence from the reference model, and not the cross-entropy
    depth: float = 1.0  # the share of the encoder's layers, from the top, that the gradient reaches

    @classmethod
    def of(cls, features: Tensor, inputs: Tensor, targets: Tensor, *rest: Any, **named: Any) -> Self:
        """Make a batch from targets that are shaped like the inputs. The other fields are passed on."""
        labelled = (targets.flatten() != IGNORED).nonzero()[:, 0]
        extra = (0, -len(labelled) % LOGIT_STEP)
        wanted = pad(targets.flatten()[labelled], extra, value=IGNORED)
        return cls(features, inputs, pad(labelled, extra), wanted, *rest, **named)

    def split(self, frames: float) -> list[Self]:
        """Divide the batch into parts of at most this many frames in all, but of at least one window."""
        if len(self.features) * self.features.shape[2] <= frames:
            return [self]
        targets, real = torch.full_like(self.inputs, IGNORED), self.targets != IGNORED
        targets.view(-1)[self.labelled[real]] = self.targets[real]
        rows = max(1, int(frames) // self.features.shape[2])
        parts = zip(self.features.split(rows), self.inputs.split(rows), targets.split(rows), strict=True)
        return [self.of(*part, self.positions, self.bias, self.replayed, self.depth) for part in parts]

    def to(self, device: torch.device) -> "Batch":
        return Batch._make(to_device(part, device) if isinstance(part, Tensor) else part for part in self)


def summed_loss(model: FittedWhisper, batch: Batch) -> Tensor:
    """Return the cross-entropy summed over tokens; for replayed speech, the KL divergence from the reference."""
    if not batch.replayed:
        # In half precision too, the softmax is summed in fp32, and a likely token's small loss keeps its digits.
        logits = _logits(model, batch, dropout=True)
        return cross_entropy(logits, batch.targets, ignore_index=IGNORED, reduction="none").sum(dtype=torch.float32)
    # Hard labels for a few minutes of replayed audio are soon memorized. The reference model's whole
    # distribution, for each new augmentation, says far more about what must not be forgotten.
    with model.as_reference():
        before = _logits(model, batch, dropout=False).log_softmax(-1, torch.float32)
    now = _logits(model, batch, dropout=True).log_softmax(-1, torch.float32)
    divergence = kl_div(now, before, reduction="none", log_target=True).sum(-1)
    return REPLAY_WEIGHT * (divergence * (batch.targets != IGNORED)).sum()


def _logits(model: FittedWhisper, batch: Batch, *, dropout: bool) -> Tensor:
    model.set_dropout(dropout)  # and so it stays for the backward pass, which may recompute
    with model.autocast():
        states = model.encode(batch.features, batch.positions, batch.bias, 0 if model.encoder_frozen else batch.depth)
        decoded = model.decode(batch.inputs, states, batch.bias)
        return model.logits(decoded.flatten(0, 1)[batch.labelled])
