"""Voice activity detection, by the Silero model that ships with faster-whisper."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.audio import Audio
from ..core.window import SAMPLE_RATE

Span = tuple[float, float]  # seconds

THRESHOLD = 0.35  # below Silero's own: speech that is missed is lost, and noise that is passed costs only time
PAUSE_MS = 150
PEAK, MAX_GAIN = 0.5, 25
BLOCK = SAMPLE_RATE // 10
LEVEL_BLOCKS = 15


def _around(levels: Audio) -> Audio:
    """For each level, a row of those near it."""
    return sliding_window_view(np.pad(levels, LEVEL_BLOCKS // 2, "symmetric"), LEVEL_BLOCKS)


def _levelled(audio: Audio) -> Audio:
    """Apply automatic gain control, as the VAD misses a quiet voice beside a loud one."""
    blocks = np.pad(audio, (0, -len(audio) % BLOCK)).reshape(-1, BLOCK)
    peaks = _around(_around(np.abs(blocks).max(axis=1)).max(axis=1)).mean(axis=1)
    levelled: Audio = np.multiply(blocks, PEAK / np.maximum(peaks, PEAK / MAX_GAIN)[:, None], dtype=np.float32)
    return levelled.ravel()[: len(audio)]


def find_speech(audio: Audio, longest: float = float("inf")) -> list[Span]:
    """The stretches of speech, none over `longest` seconds."""
    from faster_whisper.vad import VadOptions, get_speech_timestamps

    options = VadOptions(THRESHOLD, max_speech_duration_s=longest, min_silence_duration_ms=PAUSE_MS, speech_pad_ms=30)
    found = get_speech_timestamps(_levelled(audio), options)
    return [(span["start"] / SAMPLE_RATE, span["end"] / SAMPLE_RATE) for span in found]
