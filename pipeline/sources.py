"""Files and arrays of any length, as pieces of 16 kHz audio."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

from ..core.audio import Audio, AudioStream, resample, to_mono
from ..core.errors import UserError
from ..core.window import SAMPLE_RATE

Source = str | os.PathLike[str] | NDArray[Any] | Callable[[], Audio]  # a function is called when its turn comes

QUIET_SAMPLES = SAMPLE_RATE // 4
SEARCH_SECONDS = 10  # before a cut, for its quietest moment
MAX_CHANNELS = 16


def quietest(audio: Audio) -> float:
    """Return the middle of the quietest quarter of a second, in seconds."""
    blocks = audio[: len(audio) // QUIET_SAMPLES * QUIET_SAMPLES].reshape(-1, QUIET_SAMPLES)
    return (int(blocks.var(axis=1).argmin()) + 0.5) * QUIET_SAMPLES / SAMPLE_RATE


def read_pieces(
    source: Source, seconds: float, sample_rate: int = SAMPLE_RATE, warnings: list[str] | None = None
) -> Iterator[tuple[float, Audio]]:
    """Yield the start time and samples of pieces that last at most `seconds`, and end at quiet moments.

    One piece is in memory at a time. Damage that did not stop the reading is added to `warnings`.
    """
    if isinstance(source, str | os.PathLike):
        name, blocks = str(source), _blocks(AudioStream(Path(source)), [] if warnings is None else warnings)
    else:
        name, blocks = "The array", iter([_mono(source() if callable(source) else source, sample_rate)])
    start, audio = 0.0, np.zeros(0, np.float32)
    for block in blocks:
        if not np.isfinite(block).all():
            raise UserError(f"{name} holds samples that are not numbers")
        audio = np.concatenate([audio, block]) if len(audio) else block
        while len(audio) > seconds * SAMPLE_RATE:
            cut = seconds - SEARCH_SECONDS + quietest(_stretch(audio, seconds - SEARCH_SECONDS, seconds))
            yield start, _stretch(audio, 0, cut)
            start, audio = start + cut, audio[round(cut * SAMPLE_RATE) :]
    yield start, audio


def _blocks(stream: AudioStream, warnings: list[str]) -> Iterator[Audio]:
    resampler = None
    for block in stream:
        if stream.rate != SAMPLE_RATE:
            resampler = resampler or soxr.ResampleStream(stream.rate, SAMPLE_RATE, 1)
        yield resampler.resample_chunk(to_mono(block)) if resampler else to_mono(block)
    if resampler:
        yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
    warnings += stream.warnings()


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
        samples = to_mono((samples.T if np.argmin(samples.shape) else samples).astype(np.float32, copy=False))
    return resample(samples.astype(np.float32, copy=False), sample_rate)
