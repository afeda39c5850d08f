"""The teacher, which is the model as training starts: its token probabilities along given transcripts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from ...data_prep.clip import Clip
from ...pipeline.backends.base import Backend
from ..sampler import Padding
from .inference import Encoded, encode_clips, encode_exported
from .labels import LabelTokenizer
from .model import FittedWhisper

TOP_TOKENS = 12  # that a soft label keeps at each position
SMALLEST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class Teacher:
    model: FittedWhisper
    tokenizer: LabelTokenizer
    exported: Backend | None = None  # the same model. Its sketches are faster than ours, and near to true windows

    def encode(self, clips: Sequence[Clip], padding: Padding) -> Iterator[Encoded]:
        return encode_exported(self.exported, clips) if self.exported else encode_clips(self.model, clips, padding)

    @torch.no_grad()
    def probabilities(self, clips: Sequence[Clip], texts: Sequence[list[int]], encoded: Encoded) -> Iterator[Tensor]:
        """Yield, for each of a batch's texts, the distribution of every token and then that of the token after it."""
        model, prefixes = self.model, [self.tokenizer.prefix(clip.language, timed=False) for clip in clips]
        rows = [torch.tensor(prefix + text) for prefix, text in zip(prefixes, texts, strict=True)]
        with model.autocast():
            decoded = model.decode(pad_sequence(rows, batch_first=True).to(model.device), encoded.states, encoded.bias)
            own = [states[len(prefixes[0]) - 1 : len(row)] for states, row in zip(decoded, rows, strict=True)]
            logits = model.logits(torch.cat(own))
        for part in logits.split([len(text) + 1 for text in texts]):
            yield part.softmax(-1, torch.float32)

    def soft_labels(self, clips: Sequence[Clip]) -> Iterator[tuple[int, tuple[list[list[int]], list[list[float]]]]]:
        """Yield each clip's index, with the likeliest text tokens at each token of its text and their probabilities."""
        # The sketches of training would change the distributions by as much as training does.
        for encoded in self.encode(clips, "full"):
            batch = [clips[index] for index in encoded.indices]
            found = self.probabilities(batch, [self.tokenizer.encode(clip.text) for clip in batch], encoded)
            for index, probabilities in zip(encoded.indices, found, strict=True):
                # Not the end token or timestamps, whose place depends on the window that the student sees.
                top = probabilities[:-1, : self.tokenizer.special.eot].topk(TOP_TOKENS)
                yield index, (top.indices.tolist(), top.values.clamp(min=SMALLEST_PROBABILITY).tolist())
