"""Files and arrays of any length, as pieces of 16 kHz audio."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.audio import Audio, read_audio, resample
from ..core.errors import UserError
from ..core.window import SAMPLE_RATE

Source = str | os.PathLike[str] | NDArray[Any] | Callable[[], Audio]  # a function is called when its turn comes

QUIET_SAMPLES = SAMPLE_RATE // 4
SEARCH_SECONDS = 10  # before a cut, for its quietest moment
MAX_CHANNELS = 16


def quietest(audio: Audio) -> float:
    """The middle of the quietest quarter of a second, in seconds."""
    blocks = audio[: len(audio) // QUIET_SAMPLES * QUIET_SAMPLES].reshape(-1, QUIET_SAMPLES)
    return (int(blocks.var(axis=1).argmin()) + 0.5) * QUIET_SAMPLES / SAMPLE_RATE


def read_pieces(source: Source, seconds: float, sample_rate: int = SAMPLE_RATE) -> Iterator[tuple[float, Audio]]:
    """The start and samples of pieces of at most this length that end at quiet moments. One is read at a time."""
    if isinstance(source, str | os.PathLike):
        name, read = str(source), partial(read_audio, Path(source))
    else:
        name, read = "The array", partial(_stretch, _mono(source() if callable(source) else source, sample_rate))
    start = 0.0
    while True:
        audio = read(start, start + seconds + 1)
        if not np.isfinite(audio).all():
            raise UserError(f"{name} holds samples that are not numbers")
        if len(audio) <= seconds * SAMPLE_RATE:
            yield start, audio
            return
        cut = seconds - SEARCH_SECONDS + quietest(_stretch(audio, seconds - SEARCH_SECONDS, seconds))
        yield start, _stretch(audio, 0, cut)
        start += cut


def _stretch(audio: Audio, start: float, end: float) -> Audio:
    return audio[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]


def _mono(samples: NDArray[Any], sample_rate: int) -> Audio:
    shaped = isinstance(samples, np.ndarray) and samples.ndim in (1, 2)
    if not shaped or (samples.ndim == 2 and min(samples.shape) > MAX_CHANNELS):
        raise UserError("Audio must be a path, or a NumPy array of samples with at most an axis of channels")
    if samples.dtype == np.int16:
        samples = samples / np.float32(2**15)
    elif samples.dtype.kind != "f":
        raise UserError(f"Samples must be floats from -1 to 1, or int16, and these are {samples.dtype}")
    if samples.ndim == 2:
        samples = samples.mean(axis=int(np.argmin(samples.shape)))
    return resample(samples.astype(np.float32, copy=False), sample_rate)
