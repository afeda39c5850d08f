"""Audio files as 16 kHz mono samples."""

from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from .errors import UserError

SAMPLE_RATE = 16_000  # Hz

Audio = NDArray[np.float32]


def _open(path: Path) -> soundfile.SoundFile:
    if not path.is_file():
        raise UserError(f"{path} does not exist")
    try:
        return soundfile.SoundFile(path)
    except (soundfile.SoundFileError, TypeError) as error:
        raise UserError(f"{path} cannot be read as WAV, FLAC, MP3, Ogg or Opus; convert it") from error


def audio_seconds(path: Path) -> float:
    """The length of a file, from its header."""
    with _open(path) as file:
        return float(file.frames / file.samplerate)


def read_audio(path: Path, start: float = 0.0, end: float | None = None) -> Audio:
    """The samples between two times in seconds. Only that stretch is decoded."""
    with _open(path) as file:
        rate, first = file.samplerate, round(start * file.samplerate)
        try:
            if first:
                file.seek(first)
            channels = file.read(-1 if end is None else round(end * rate) - first, "float32", always_2d=True)
        except soundfile.SoundFileError as error:
            raise UserError(f"{path} is damaged ({error}); replace it or remove its rows") from error
    return resample(channels.mean(axis=1), rate)


def resample(samples: Audio, rate: float) -> Audio:
    """Bring samples at `rate` Hz to 16 kHz."""
    resampled: Audio = samples if rate == SAMPLE_RATE else soxr.resample(samples, rate, SAMPLE_RATE)
    return resampled
