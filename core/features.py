"""Log-mel features as the recognizer computes them."""

from functools import cache

import numpy as np
from faster_whisper.feature_extractor import FeatureExtractor
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .audio import Audio
from .window import FFT, HOP

Mel = NDArray[np.float32]

HANN = np.hanning(FFT + 1)[:-1].astype(np.float32)


@cache
def _filters(bins: int) -> tuple[NDArray[np.intp], Mel, NDArray[np.intp]]:
    """Return the mel filterbank in sparse form: FFT bins, their weights, and where each filter's entries start."""
    filters = FeatureExtractor(bins).mel_filters
    passed = filters > 0
    passed[:, 0] |= ~passed.any(axis=1)  # no filter may be empty
    rows, frequencies = passed.nonzero()
    return frequencies, filters[passed], np.searchsorted(rows, np.arange(bins))


def log_mel(audio: Audio, bins: int) -> Mel:
    """The (bins, frames) features that faster-whisper gives the model, before padding.

    Its own extractor calls BLAS, whose threads then spin against the model's and change the result's last bits.
    """
    frames = sliding_window_view(np.pad(np.pad(audio, (0, HOP)), FFT // 2, "reflect"), FFT)[::HOP][:-1]
    spectrum = np.fft.rfft(frames * HANN)
    frequencies, weights, starts = _filters(bins)
    power = np.ascontiguousarray((spectrum.real**2 + spectrum.imag**2).T)
    decades = np.log10(np.maximum(np.add.reduceat(power[frequencies] * weights[:, None], starts), 1e-10))
    mel: Mel = ((np.maximum(decades, decades.max() - 8) + 4) / 4)[:, :-1]
    return mel


def pad_mel(mel: Mel, frames: int) -> Mel:
    """Pad with zeros as faster-whisper does; transformers pads the audio, which gives other values."""
    return np.pad(mel, ((0, 0), (0, frames - mel.shape[1])))
