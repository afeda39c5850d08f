"""Voice activity detection, by the Silero model that ships with faster-whisper."""

from collections import deque

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.audio import Audio
from ..core.window import SAMPLE_RATE

Span = tuple[float, float]  # seconds

THRESHOLD = 0.35  # below Silero's own: speech that is missed is lost, and noise that is passed costs only time
SILENT_THRESHOLD = 0.2  # below which speech has ended
PAUSE_MS = 150
FRAME, CONTEXT, STATE = 512, 64, 128  # the samples that Silero judges at a time, those before them, and its memory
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

    options = VadOptions(THRESHOLD, SILENT_THRESHOLD, 0, longest, PAUSE_MS, speech_pad_ms=30)
    found = get_speech_timestamps(_levelled(audio), options)
    return [(span["start"] / SAMPLE_RATE, span["end"] / SAMPLE_RATE) for span in found]


class LiveVad:
    """Judges consecutive frames. Its gain control knows only the past."""

    def __init__(self) -> None:
        from faster_whisper.vad import get_vad_model

        self._session = get_vad_model().session
        self._state = [np.zeros((1, 1, STATE), np.float32)] * 2
        self._context = np.zeros(CONTEXT, np.float32)
        self._peaks = deque([0.0], maxlen=LEVEL_BLOCKS * BLOCK // FRAME)
        self._was_speech = False

    def is_speech(self, frame: Audio) -> bool:
        self._peaks.append(float(np.abs(frame).max()))
        samples = np.concatenate([self._context, frame]) * np.float32(PEAK / max(*self._peaks, PEAK / MAX_GAIN))
        feed = {"input": samples[None], "h": self._state[0], "c": self._state[1]}
        probability, *self._state = self._session.run(None, feed)
        self._context = frame[-CONTEXT:]
        self._was_speech = probability.item() >= (SILENT_THRESHOLD if self._was_speech else THRESHOLD)
        return self._was_speech
