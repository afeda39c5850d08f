"""Audio and video files as 16 kHz mono samples. libsndfile reads what it can, and PyAV's own FFmpeg the rest."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray

from .errors import UserError
from .window import SAMPLE_RATE

if TYPE_CHECKING:
    from av.container import InputContainer

# Audio before video: of two files with one name, the first is used.
MEDIA_SUFFIXES = (
    *(
        ".wav",
        ".flac",
        ".aif",
        ".aiff",
        ".sph",
        ".caf",
        ".opus",
        ".ogg",
        ".oga",
        ".m4a",
        ".mp3",
        ".aac",
        ".wma",
        ".amr",
    ),
    *(".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".mpg", ".mts", ".3gp"),
)
PRE_ROLL = 0.5  # seconds that a codec needs after a seek, before its output is right

Audio = NDArray[np.float32]


def find_media(path: Path) -> list[Path]:
    """The recordings in a folder and below it, or one file."""
    found = [path] if path.is_file() else sorted(path.rglob("[!.]*"))
    return [file for file in found if file.suffix.lower() in MEDIA_SUFFIXES and file.is_file()]


def audio_seconds(path: Path) -> float:
    """The length of a file, without decoding it."""
    if (file := _sound_file(path)) is not None:
        with file:
            return float(file.frames / file.samplerate)
    with _container(path) as container:
        stream, origin = container.streams.audio[0], (container.start_time or 0) / 1e6
        if stream.duration and "mp4" in container.format.name:
            end = (stream.start_time or 0) + stream.duration
        else:  # other containers only estimate it, or leave it out
            packets = container.demux(stream)
            end = max((p.pts + (p.duration or 0) for p in packets if p.pts is not None), default=0)
        return float(end * (stream.time_base or 0)) - origin


def read_audio(path: Path, start: float = 0.0, end: float | None = None) -> Audio:
    """The samples between two times in seconds. Only that stretch is decoded."""
    return resample(*read_native(path, start, end))


def read_native(path: Path, start: float = 0.0, end: float | None = None) -> tuple[Audio, int]:
    """Mono samples at the file's own rate, and that rate."""
    if (file := _sound_file(path)) is None:
        return _read_container(path, start, end)
    with file:
        rate, first = file.samplerate, round(start * file.samplerate)
        try:
            if first:
                file.seek(first)
            samples = file.read(-1 if end is None else round(end * rate) - first, "float32")
        except soundfile.SoundFileError as error:
            raise UserError(f"{path} is damaged ({error})") from error
    return samples if samples.ndim == 1 else samples.mean(axis=1), rate


def resample(samples: Audio, rate: float) -> Audio:
    """Bring samples at `rate` Hz to 16 kHz."""
    resampled: Audio = samples if rate == SAMPLE_RATE else soxr.resample(samples, rate, SAMPLE_RATE)
    return resampled


def _sound_file(path: Path) -> soundfile.SoundFile | None:
    try:
        return soundfile.SoundFile(path)
    except (soundfile.SoundFileError, TypeError):
        if not path.is_file():
            raise UserError(f"{path} does not exist") from None
        return None


@contextmanager
def _container(path: Path) -> Iterator["InputContainer"]:
    import av

    try:
        # A playlist in a corpus must not be able to make FFmpeg fetch anything.
        with av.open(str(path.absolute()), metadata_errors="ignore", options={"protocol_whitelist": "file"}) as found:
            if not found.streams.audio:
                raise UserError(f"{path} has no audio track")
            yield found
    except av.FFmpegError as error:
        raise UserError(f"{path} cannot be read as audio or video ({error.strerror})") from error


def _read_container(path: Path, start: float, end: float | None) -> tuple[Audio, int]:
    import av

    with _container(path) as container:
        stream, origin = container.streams.audio[0], (container.start_time or 0) / 1e6
        if start > PRE_ROLL:
            container.seek(int((origin + start - PRE_ROLL) * 1e6))
        rate = stream.rate
        pieces: list[Audio] = []
        resampler, written = av.AudioResampler("fltp", rate=rate), 0
        for frame in container.decode(stream):
            time = (frame.time or 0) - origin
            if end is not None and time >= end:
                break
            # Containers round their times, so only the first frame and real gaps are placed by them.
            gap = round((time - start) * rate) - written
            if not pieces or gap > rate // 20:
                pieces.append(np.zeros(max(gap, 0), np.float32))
                written += gap
            for converted in resampler.resample(frame):
                pieces.append(converted.to_ndarray().mean(axis=0)[max(0, -written) :])
                written += converted.samples
    samples = np.concatenate(pieces) if pieces else np.zeros(0, np.float32)
    return samples if end is None else samples[: round((end - start) * rate)], rate
