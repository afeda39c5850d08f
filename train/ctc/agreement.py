"""Measuring how far a CTC export's output is from that of the weights that were trained."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from rapidfuzz.distance import Levenshtein

from ...convert.ctc.networks import CtcNetwork
from ...core.audio import Audio
from ...core.window import WINDOW_SECONDS
from ...pipeline.ctc.backend import CtcBackend
from ...pipeline.ctc.prefix_search import best_path
from ...pipeline.manifest import ExportCheck, Manifest
from ..seq2seq.agreement import TOLERATED_REGRET


@torch.no_grad()
def measure_agreement(network: CtcNetwork, folder: Path, sounds: Sequence[Audio]) -> ExportCheck:
    """Decode each clip greedily with both. The regret is in nats a symbol, and has the same limits as Whisper's."""
    backend, quantization = CtcBackend(folder, WINDOW_SECONDS, many=False), Manifest.read(folder).quantization
    edits, length, regret = [], 0, 0.0
    for audio in sounds:
        served, own = backend.log_probabilities(audio), network(torch.tensor(audio)[None])[0].numpy()
        texts = best_path(served), best_path(own)
        edits.append(Levenshtein.distance(*texts))
        length += 1 + max(map(len, texts))
        regret += float(np.sum(own.max(1) - own[np.arange(len(own)), served.argmax(1)]))
    return ExportCheck(
        quantization=quantization,
        clips=len(sounds),
        identical_clips=edits.count(0),
        token_difference=sum(edits) / length,
        regret=regret / length,
        tolerated_regret=TOLERATED_REGRET[quantization],
    )
