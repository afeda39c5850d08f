"""Log-mel features and window lengths, shared by training and serving."""

import math
from functools import cache

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.typing import NDArray

from .audio import SAMPLE_RATE, Audio
from .window import WINDOW_SECONDS

HOP = 160  # samples a frame
FRAME_RATE = SAMPLE_RATE // HOP  # frames a second
FULL_FRAMES = WINDOW_SECONDS * FRAME_RATE
# Few shapes keep kernels and memory blocks reusable. No multiple gives 80 or 128 encoder positions,
# which CTranslate2 would take for mel features.
FRAME_STEP = 50
MARGIN_FRAMES = 20  # padding that tells the model where the audio ends

Mel = NDArray[np.float32]

_extractor = cache(FeatureExtractor)


def log_mel(audio: Audio, bins: int) -> Mel:
    """The (bins, frames) features that faster-whisper gives the model, before padding."""
    mel: Mel = _extractor(bins)(audio)[:, :-1]
    return mel


def fitted_frames(frames: int) -> int:
    """The length of the fitted window for this many frames of audio."""
    return min(FULL_FRAMES, FRAME_STEP * math.ceil((frames + MARGIN_FRAMES) / FRAME_STEP))


def pad_mel(mel: Mel, frames: int) -> Mel:
    """Pad with zeros as faster-whisper does; transformers pads the audio, which gives other values."""
    return np.pad(mel, ((0, 0), (0, frames - mel.shape[1])))
