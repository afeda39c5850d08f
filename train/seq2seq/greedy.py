"""Greedy decoding of validation clips with the weights that are being trained."""

from collections.abc import Sequence

import torch

from ...core.text import cut_loops
from ...core.window import MAX_LABEL_TOKENS
from ...data_prep.clip import Clip
from ..sampler import Padding
from .inference import Read, encode_clips
from .labels import LabelTokenizer
from .model import FittedWhisper


def decode_clips(
    model: FittedWhisper,
    tokenizer: LabelTokenizer,
    clips: Sequence[Clip],
    read: Read = Clip.read,
    padding: Padding = "fitted",
) -> list[str]:
    """Return each clip's hypothesis, decoded with the clip's own language token."""
    hypotheses = [""] * len(clips)
    for indices, states, bias in encode_clips(model, clips, padding, read):
        prefixes = torch.tensor([tokenizer.prefix(clips[index].language, timed=False) for index in indices])
        # A row that runs to twice its reference is looping, and need not hold up the rest.
        limits = [min(16 + 2 * len(tokenizer.encode(clips[index].text)), MAX_LABEL_TOKENS) for index in indices]
        with model.autocast():
            rows = model.generate(states, prefixes, tokenizer.special.eot, max(limits), bias=bias)
        for index, row, limit in zip(indices, rows, limits, strict=True):
            hypotheses[index] = cut_loops(tokenizer.decode(row[:limit]))
    return hypotheses
