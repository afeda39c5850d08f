"""Files and arrays of any length, as pieces of 16 kHz audio."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.audio import Audio, AudioStream, Channels, channel_count, resample, resampled_stream, to_mono
from ..core.container import Upload
from ..core.errors import UserError
from ..core.window import SAMPLE_RATE

# A function is called when its turn comes.
Source = str | os.PathLike[str] | Upload | NDArray[Any] | Callable[[], Audio]

QUIET_SAMPLES = SAMPLE_RATE // 4
SEARCH_SECONDS = 10  # before a cut, for its quietest moment
MAX_CHANNELS = 16


def quietest(audio: Audio) -> float:
    """Return the middle of the quietest quarter of a second, in seconds."""
    blocks = audio[: len(audio) // QUIET_SAMPLES * QUIET_SAMPLES].reshape(-1, QUIET_SAMPLES)
    return (int(blocks.var(axis=1).argmin()) + 0.5) * QUIET_SAMPLES / SAMPLE_RATE


def count_channels(source: Source) -> int:
    if isinstance(source, str | os.PathLike | Upload):
        return channel_count(_media(source))
    return 1 if callable(source) else len(as_channels(source))


def read_pieces(
    source: Source,
    seconds: float,
    sample_rate: int = SAMPLE_RATE,
    warnings: list[str] | None = None,
    channel: int | None = None,
) -> Iterator[tuple[float, Audio]]:
    """Yield the start time and samples of pieces that last at most `seconds`, and end at quiet moments.

    One piece is in memory at a time. Damage that did not stop the reading is added to `warnings`.
    """
    if isinstance(source, str | os.PathLike | Upload):
        stream = AudioStream(_media(source))
        name, blocks = str(source), stream.mono(channel)
    else:
        samples = to_mono(as_channels(source() if callable(source) else source), channel)
        stream, name, blocks = None, "The array", iter([resample(samples, sample_rate)])
    start, audio = 0.0, np.zeros(0, np.float32)
    for block in (_finite(one, name) for one in blocks):
        audio = np.concatenate([audio, block]) if len(audio) else block
        while len(audio) > seconds * SAMPLE_RATE:
            cut = seconds - SEARCH_SECONDS + quietest(_stretch(audio, seconds - SEARCH_SECONDS, seconds))
            yield start, _stretch(audio, 0, cut)
            start, audio = start + cut, audio[round(cut * SAMPLE_RATE) :]
    if stream and warnings is not None:
        warnings += stream.warnings()
    yield start, audio


def read_chunks(chunks: Iterable[NDArray[Any]], sample_rate: int) -> Iterator[Audio]:
    """Yield consecutive arrays as 16 kHz mono audio."""
    return resampled_stream((_finite(to_mono(as_channels(chunk)), "The stream") for chunk in chunks), sample_rate)


def _media(source: str | os.PathLike[str] | Upload) -> Path | Upload:
    return source if isinstance(source, Upload) else Path(source)


def _finite(audio: Audio, name: str) -> Audio:
    if not np.isfinite(audio).all():
        raise UserError(f"{name} holds samples that are not numbers")
    return audio


def _stretch(audio: Audio, start: float, end: float) -> Audio:
    return audio[round(start * SAMPLE_RATE) : round(end * SAMPLE_RATE)]


def as_channels(samples: NDArray[Any]) -> Channels:
    """Return a user's array as floats. The shorter of two axes is that of the channels."""
    shaped = isinstance(samples, np.ndarray) and samples.ndim in (1, 2)
    if not shaped or (samples.ndim == 2 and min(samples.shape) > MAX_CHANNELS):
        raise UserError("Audio must be a path, or a NumPy array of samples with at most an axis of channels")
    if samples.dtype == np.int16:
        samples = samples / np.float32(2**15)
    elif samples.dtype.kind != "f":
        raise UserError(f"Samples must be floats from -1 to 1, or int16, and these are {samples.dtype}")
    if samples.ndim == 1 or not samples.size:
        return samples.astype(np.float32, copy=False).reshape(1, -1)
    return (samples.T if np.argmin(samples.shape) else samples).astype(np.float32, copy=False)
