"""A batch of clips for a CTC model, its collation and its loss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, ctc_loss, smooth_l1_loss
from torch.nn.utils.rnn import pad_sequence

from ...core.alphabet import BLANK, FRAME_SAMPLES
from ...core.window import HOP
from ..mixing import Mixer
from ..sampler import Group
from .clip_batch import ClipBatch
from .model import CtcModel
from .pitch import Track, played, track_pitch

MASK_BANDS = 80
LENGTH_STEP = 8 * FRAME_SAMPLES  # lengths are multiples of this, to keep shapes few
PITCH_FRAME_WEIGHT = 0.25  # of a frame's loss beside a symbol's, as there are about four frames to a symbol


@dataclass(frozen=True)
class CtcBatch(ClipBatch):
    """The padding is silence like any other, in which the model must write nothing. So no mask is needed."""

    hidden: Tensor  # (clips, bands, steps): what SpecAugment hides
    symbols: Tensor  # (clips, length), padded with blanks
    pitch: Tensor  # (clips, frames), with no frames if there is no pitch head

    def loss(self, model: CtcModel) -> tuple[Tensor, Tensor]:
        """A clip counts for its symbols and one more, so that one without speech counts too."""
        network, lengths = model.network, (self.symbols != BLANK).sum(1)
        with model.autocast(), model.learning(self.audio):
            states = network.states(self.audio, self.hidden).float()
        scores = network.by_frame(network.head(states)).log_softmax(-1).transpose(0, 1)
        frames = torch.full_like(lengths, len(scores))
        # A text with more symbols than there are frames cannot be right, and teaches nothing.
        loss = ctc_loss(scores, self.symbols, frames, lengths, BLANK, reduction="sum", zero_infinity=True)
        if model.pitch_head:
            loss = loss + model.pitch_weight * self._pitch_loss(network.by_frame(model.pitch_head(states)))
        return loss, (lengths + 1).sum()

    def _pitch_loss(self, outputs: Tensor) -> Tensor:
        pitch, voicing = outputs[:, : self.pitch.shape[1]].unbind(-1)
        voiced = self.pitch.isfinite().float()
        of_pitch = (smooth_l1_loss(pitch, self.pitch.nan_to_num(), reduction="none") * voiced).sum()
        return PITCH_FRAME_WEIGHT * (of_pitch + binary_cross_entropy_with_logits(voicing, voiced, reduction="sum"))


class CtcCollator:
    def __init__(self, mixer: Mixer, labels: Sequence[Sequence[int]], *, with_pitch: bool) -> None:
        """`labels` has the symbols of each of the mixer's clips."""
        self._mixer, self._labels, self._with_pitch = mixer, labels, with_pitch
        self._tracks: dict[int, Track] = {}

    def collate(self, group: Group, rows: Sequence[int]) -> CtcBatch:
        """Collate some rows of a group. They are padded alike, whichever rows are chosen."""
        samples = LENGTH_STEP * math.ceil((group.longest + 1) * HOP / LENGTH_STEP)
        audio = np.zeros((len(rows), samples), np.float32)
        hidden = np.zeros((len(rows), MASK_BANDS, samples // HOP), bool)
        pitch = np.full((len(rows), samples // FRAME_SAMPLES * self._with_pitch), np.nan, np.float32)
        labels = []
        for row, window in enumerate(group.windows[row] for row in rows):
            own = self._mixer.audio(window)
            audio[row, : len(own)] = own
            spans = [(part.start, part.end) for part in window.parts]
            self._mixer.augmenter.mask(hidden[row], spans, np.random.default_rng([window.seed, 1]))
            labels.append(torch.tensor([*(one for part in window.parts for one in self._labels[part.clip]), BLANK]))
            for part in window.parts if self._with_pitch else ():
                track = played(self._track(part.clip), part)
                pitch[row, : len(track)] = track
        symbols = pad_sequence(labels, batch_first=True, padding_value=BLANK)
        return CtcBatch(torch.from_numpy(audio), torch.from_numpy(hidden), symbols, torch.from_numpy(pitch))

    def _track(self, clip: int) -> Track:
        if clip not in self._tracks:
            self._tracks[clip] = track_pitch(self._mixer.clips[clip].read())
        return self._tracks[clip]
