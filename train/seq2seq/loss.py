"""A batch of windows, and Whisper's loss on it."""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, pad

from ..device import to_device
from .model import FittedWhisper

IGNORED = -100  # a target that carries no loss
LOGIT_STEP = 16  # logits are computed for a multiple of this many positions, to keep shapes few
REPLAY_WEIGHT = 4.0  # of a token with a soft label, beside any other


class Batch(NamedTuple):
    features: Tensor  # (windows, bins, frames)
    inputs: Tensor  # (windows, length)
    labelled: Tensor  # flat indices into `inputs`, so that logits are computed only where there is a label
    targets: Tensor  # one for each of those
    positions: Tensor | None = None  # with `bias`, describes sketched padding
    bias: Tensor | None = None
    depth: float = 1.0  # the share of the encoder's layers, from the top, that the gradient reaches
    # Soft labels, as (windows, length, k): a teacher's likeliest tokens, and their probabilities. Where those are
    # zero, the target counts instead.
    soft_tokens: Tensor | None = None
    soft_probabilities: Tensor | None = None

    @classmethod
    def of(cls, features: Tensor, inputs: Tensor, targets: Tensor, *rest: Any, **named: Any) -> Self:
        """Make a batch from targets that are shaped like the inputs. The other fields are passed on."""
        labelled = (targets.flatten() != IGNORED).nonzero()[:, 0]
        extra = (0, -len(labelled) % LOGIT_STEP)
        wanted = pad(targets.flatten()[labelled], extra, value=IGNORED)
        return cls(features, inputs, pad(labelled, extra), wanted, *rest, **named)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.features), self.features.shape[2]

    def loss(self, model: FittedWhisper) -> tuple[Tensor, Tensor]:
        return summed_loss(model, self), (self.targets != IGNORED).sum()

    def split(self, frames: float) -> list[Self]:
        """Divide the batch into parts of at most this many frames in all, but of at least one window."""
        if len(self.features) * self.features.shape[2] <= frames:
            return [self]
        targets, real = torch.full_like(self.inputs, IGNORED), self.targets != IGNORED
        targets.view(-1)[self.labelled[real]] = self.targets[real]
        size, parts = max(1, int(frames) // self.features.shape[2]), []
        for rows in (slice(first, first + size) for first in range(0, len(targets), size)):
            soft = (None if own is None else own[rows] for own in (self.soft_tokens, self.soft_probabilities))
            shared = self.positions, self.bias, self.depth
            parts.append(self.of(self.features[rows], self.inputs[rows], targets[rows], *shared, *soft))
        return parts

    def to(self, device: torch.device) -> "Batch":
        return Batch._make(to_device(part, device) if isinstance(part, Tensor) else part for part in self)


def summed_loss(model: FittedWhisper, batch: Batch) -> Tensor:
    """Return the loss summed over tokens: cross-entropy, or for a token with a soft label, the divergence from that."""
    logits = _logits(model, batch)
    # In half precision too, the softmax is summed in fp32, and a likely token's small loss keeps its digits.
    if batch.soft_tokens is None or batch.soft_probabilities is None:
        return cross_entropy(logits, batch.targets, ignore_index=IGNORED, reduction="none").sum(dtype=torch.float32)
    tokens, teacher = (part.flatten(0, 1)[batch.labelled] for part in (batch.soft_tokens, batch.soft_probabilities))
    wanted = torch.cat([batch.targets.clamp(min=0)[:, None], tokens], 1)
    of_target, student = logits.log_softmax(-1).gather(1, wanted).float().tensor_split([1], 1)
    # The generalized KL divergence is least where the two agree, though the k probabilities do not add up to 1.
    divergence = (torch.xlogy(teacher, teacher) - teacher * student - teacher + student.exp()).sum(-1)
    losses = torch.where(teacher[:, 0] > 0, REPLAY_WEIGHT * divergence, -of_target[:, 0])
    return (losses * (batch.targets != IGNORED)).sum()


def _logits(model: FittedWhisper, batch: Batch) -> Tensor:
    model.set_dropout(True)  # and so it stays for the backward pass, which may recompute
    with model.autocast():
        states = model.encode(batch.features, batch.positions, batch.bias, 0 if model.encoder_frozen else batch.depth)
        decoded = model.decode(batch.inputs, states, batch.bias)
        return model.logits(decoded.flatten(0, 1)[batch.labelled])
