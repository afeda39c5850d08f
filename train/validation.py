"""Decoding of validation clips with the adapter that is being trained."""

from collections.abc import Sequence

import numpy as np
import torch

from ..core.features import FULL_FRAMES, log_mel
from ..core.text import cut_loops
from ..core.window import MAX_LABEL_TOKENS
from ..data_prep.clip import Clip
from .batches import pad_batch
from .model import FittedWhisper
from .tokens import Vocabulary

BATCH = 16


def decode_clips(model: FittedWhisper, vocabulary: Vocabulary, clips: Sequence[Clip]) -> list[str]:
    """Greedy hypotheses on fitted windows, each clip with its own language token."""
    order = sorted(range(len(clips)), key=lambda index: clips[index].seconds)
    hypotheses: dict[int, str] = {}
    for first in range(0, len(order), BATCH):
        indices = order[first : first + BATCH]
        batch = [clips[index] for index in indices]
        mels = [log_mel(clip.read(), model.whisper.config.num_mel_bins)[:, :FULL_FRAMES] for clip in batch]
        features, _, _ = pad_batch(mels, "fitted", np.random.default_rng(0))
        prefixes = torch.tensor([vocabulary.prefix(clip.language, timed=False) for clip in batch])
        # A row that runs to twice the longest reference is looping, and need not hold up the rest.
        limit = min(16 + 2 * max(len(vocabulary.encode(clip.text)) for clip in batch), MAX_LABEL_TOKENS)
        rows = model.generate(features, prefixes, vocabulary.special.eot, limit)
        hypotheses.update(zip(indices, (cut_loops(vocabulary.decode(row)) for row in rows), strict=True))
    return [hypotheses[index] for index in range(len(clips))]
