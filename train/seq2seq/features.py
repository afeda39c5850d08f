"""A batch's padding, and its log-mel features, which are made on the device that trains."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad
from transformers.audio_utils import mel_filter_bank

from ...core.window import FFT, FRAME_STEP, FULL_FRAMES, HOP, SAMPLE_RATE, fitted_frames
from ..device import to_device
from ..sampler import Padding
from .loss import Batch

MIN_SKETCH = 12  # encoder positions that stand for all the padding of a 30 s window, at least
EDGE_POSITIONS = 2  # of padding that the convolutions mix with the audio, and that are kept as they are


class Waveforms(NamedTuple):
    """A batch's augmented audio, and its SpecAugment masks."""

    audio: Tensor  # (windows, samples), padded with zeros
    lengths: Tensor  # of each window, in frames
    hidden: Tensor  # (windows, bins, frames), with the frames of the padded window

    def features(self, device: torch.device) -> Tensor:
        """Compute log-mel features in torch. They equal those of `core.features`, which the recognizer uses."""
        audio, lengths, hidden = (to_device(part, device) for part in self)
        bins, frames = hidden.shape[1:]
        window, filters = _tables(bins, device)
        spectrum = torch.stft(pad(audio, (0, FFT)), FFT, HOP, window=window, return_complex=True)
        power = spectrum.real.square() + spectrum.imag.square()
        decades = (filters @ power).clamp(min=1e-10).log10()
        places, lengths = torch.arange(decades.shape[2], device=device), lengths[:, None, None]
        loudest = decades.masked_fill(places > lengths, -10).amax((1, 2), keepdim=True)
        mel = (decades.maximum(loudest - 8) / 4 + 1) * (places < lengths)
        fill = mel.sum((1, 2), keepdim=True) / (bins * lengths.clamp(min=1))  # not zero, which is how padding looks
        return torch.where(hidden, fill, pad(mel, (0, frames - mel.shape[2])))


class RawBatch(NamedTuple):
    """A batch whose features have yet to be computed, on the device that trains."""

    sound: Waveforms
    rest: Batch

    def on(self, device: torch.device) -> Batch:
        return self.rest._replace(features=self.sound.features(device))


def lay_out(
    longest: int, padding: Padding, rng: np.random.Generator, sketch: int = MIN_SKETCH
) -> tuple[int, Tensor | None, Tensor | None]:
    """Return a batch's frames and, for sketched windows, each encoder position's index and attention bias.

    A sketched window has subsampled padding. Padding frames differ only by position, so a few can stand for all:
    each gets a bias of the log of the number that it stands for. That imitates a 30 s window at a fitted one's cost.
    There are at least `sketch` of them.
    """
    exact = longest // 2 + EDGE_POSITIONS  # the encoder halves the frame rate
    frames, positions, bias = FULL_FRAMES, None, None
    if padding == "fitted":
        frames = fitted_frames(longest)
    elif padding == "sketched" and (short := FRAME_STEP * math.ceil(2 * (exact + sketch) / FRAME_STEP)) < frames:
        frames, samples = short, short // 2 - exact
        stretch = (FULL_FRAMES // 2 - exact) / samples
        sampled = exact + stretch * (np.arange(samples) + rng.random(samples))
        positions = torch.cat([torch.arange(exact), torch.from_numpy(sampled).long()])
        bias = torch.cat([torch.zeros(exact), torch.full((samples,), math.log(stretch))])
    return frames, positions, bias


@cache
def _tables(bins: int, device: torch.device) -> tuple[Tensor, Tensor]:
    filters = mel_filter_bank(FFT // 2 + 1, bins, 0, SAMPLE_RATE / 2, SAMPLE_RATE, "slaney", "slaney")
    return torch.hann_window(FFT, device=device), torch.from_numpy(filters.T).float().contiguous().to(device)
