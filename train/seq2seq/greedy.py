"""Greedy decoding of validation clips with the weights that are being trained."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import torch

from ...core.audio import Audio
from ...core.features import log_mel, pad_mel
from ...core.text import cut_loops
from ...core.window import FRAME_RATE, MAX_LABEL_TOKENS, fitted_frames
from ...data_prep.clip import Clip
from .labels import LabelTokenizer
from .model import FittedWhisper

BATCH, BATCH_FRAMES = 16, 12_000

Read = Callable[[Clip], Audio]


@torch.no_grad()
def decode_clips(
    model: FittedWhisper, tokenizer: LabelTokenizer, clips: Sequence[Clip], read: Read = Clip.read
) -> list[str]:
    """Return each clip's hypothesis, from a fitted window and the clip's own language token."""
    by_length = defaultdict(list)
    for index, clip in enumerate(clips):
        by_length[fitted_frames(round(clip.seconds * FRAME_RATE))].append(index)
    hypotheses: dict[int, str] = {}
    for frames, indices in by_length.items():
        size = min(BATCH, BATCH_FRAMES // frames)
        for first in range(0, len(indices), size):
            batch = indices[first : first + size]
            texts = _decode(model, tokenizer, [clips[index] for index in batch], frames, read)
            hypotheses.update(zip(batch, texts, strict=True))
    return [hypotheses[index] for index in range(len(clips))]


def _decode(
    model: FittedWhisper, tokenizer: LabelTokenizer, clips: Sequence[Clip], frames: int, read: Read
) -> list[str]:
    mels = [pad_mel(log_mel(read(clip), model.whisper.config.num_mel_bins)[:, :frames], frames) for clip in clips]
    prefixes = torch.tensor([tokenizer.prefix(clip.language, timed=False) for clip in clips])
    # A row that runs to twice its reference is looping, and need not hold up the rest.
    limits = [min(16 + 2 * len(tokenizer.encode(clip.text)), MAX_LABEL_TOKENS) for clip in clips]
    with model.autocast():
        states = model.encode(torch.from_numpy(np.stack(mels)).to(model.device))
        rows = model.generate(states, prefixes, tokenizer.special.eot, max(limits))
    return [cut_loops(tokenizer.decode(row[:limit])) for row, limit in zip(rows, limits, strict=True)]
