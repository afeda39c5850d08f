"""Encoding whole clips without gradients, for validation and for the teacher."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import batched, groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...core.audio import Audio
from ...core.features import log_mel, pad_mel
from ...core.window import FRAME_RATE, fitted_frames
from ...data_prep.clip import Clip
from ...pipeline.backends.base import Backend
from ..device import to_device
from ..sampler import Padding
from .features import lay_out
from .model import FittedWhisper

BATCH, BATCH_FRAMES = 16, 12_000
# Positions of padding in a sketched window here: those that are kept, and those that stand for the rest. With
# fewer, an untuned model's error rate rises.
EXACT_POSITIONS, SKETCH = 32, 64

Read = Callable[[Clip], Audio]


class Encoded(NamedTuple):
    indices: list[int]  # of the batch's clips
    states: Tensor
    bias: Tensor | None  # for attention to the states


def encode_clips(
    model: FittedWhisper, clips: Sequence[Clip], padding: Padding, read: Read = Clip.read
) -> Iterator[Encoded]:
    """Yield the clips' encoder states, in batches of equal length. A clip's window does not depend on the others."""
    by_length, bins = defaultdict(list), model.whisper.config.num_mel_bins
    for index, clip in enumerate(clips):
        by_length[fitted_frames(round(clip.seconds * FRAME_RATE))].append(index)
    for fitted, indices in by_length.items():
        padded = lay_out(fitted + 2 * EXACT_POSITIONS, padding, np.random.default_rng(0), SKETCH)
        frames, *sketch = (fitted, None, None) if padding == "fitted" else padded
        positions, bias = (None if part is None else to_device(part, model.device) for part in sketch)
        size = min(BATCH, BATCH_FRAMES // frames)
        for batch in (indices[first : first + size] for first in range(0, len(indices), size)):
            mels = np.stack([pad_mel(log_mel(read(clips[index]), bins)[:, :frames], frames) for index in batch])
            with torch.no_grad(), model.autocast():
                states = model.encode(torch.from_numpy(mels).to(model.device), positions, bias)
            yield Encoded(batch, states, bias)


def encode_exported(backend: Backend, clips: Sequence[Clip]) -> Iterator[Encoded]:
    """Yield what an export's encoder gives for the clips' 30 s windows, which are sketched where they can be."""
    with ThreadPoolExecutor(backend.replicas) as pool:
        order = sorted(range(len(clips)), key=lambda index: clips[index].seconds)
        for indices in batched(order, BATCH, strict=False):
            found = zip(indices, pool.map(lambda i: backend.encode_padded(clips[i].read()), indices), strict=True)
            for _, alike in groupby(list(found), lambda pair: pair[1].values.shape):
                own, states = zip(*alike, strict=True)
                values, counts = np.concatenate([one.values for one in states]), states[0].counts
                bias = None if counts is None else torch.from_numpy(counts).log()
                yield Encoded([*own], torch.from_numpy(values), bias)
