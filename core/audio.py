"""Audio and video files as 16 kHz mono samples, decoded by PyAV's own FFmpeg."""

import io
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import av
import numpy as np
import soxr
from av.container import InputContainer
from numpy.typing import NDArray

from .container import Media, Pipe, open_container, origin_of, read_index, seek
from .errors import UserError
from .truncation import is_cut_short
from .window import SAMPLE_RATE

LOSSLESS_SUFFIXES = ".wav", ".flac", ".aif", ".aiff", ".sph", ".caf"
LOSSY_SUFFIXES = ".opus", ".ogg", ".oga", ".m4a", ".mp3", ".aac", ".wma", ".amr"
VIDEO_SUFFIXES = ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".wmv", ".mpg", ".mts", ".3gp"
MEDIA_SUFFIXES = *LOSSLESS_SUFFIXES, *LOSSY_SUFFIXES, *VIDEO_SUFFIXES  # of two files with one name, the first is used
BLOCK_SECONDS = 20  # decoded at a time
GAP_SECONDS = 0.05  # containers round their times, so only a larger jump is a gap in the audio
OPPOSED = -0.5  # the correlation below which a channel is taken to be wired the other way round

Audio = NDArray[np.float32]
Channels = NDArray[np.float32]  # (channels, samples)


def to_mp3(audio: Audio) -> bytes:
    """Encode samples for a page to play."""
    import soundfile  # the light install lacks it

    soundfile.write(file := io.BytesIO(), audio, SAMPLE_RATE, format="MP3")
    return file.getvalue()


def find_media(path: Path) -> list[Path]:
    """Return the recordings in a folder and below it, or the path itself if it is one."""
    found = [path] if path.is_file() else sorted(path.rglob("[!.]*"))
    return [file for file in found if file.suffix.lower() in MEDIA_SUFFIXES and file.is_file()]


def audio_seconds(path: Media) -> float:
    """Return a file's duration, which is measured from its packets and not read from its header."""
    return read_index(path).seconds


def channel_count(path: Media) -> int:
    return read_index(path).channels


def read_audio(path: Path, start: float = 0.0, end: float | None = None, channel: int | None = None) -> Audio:
    """Return the samples between two times in seconds, of one channel or of their mix. Only those are decoded."""
    stream = AudioStream(path, start, end)
    blocks = list(stream)
    return resample(to_mono(np.concatenate(blocks, axis=1), channel), stream.rate) if blocks else np.zeros(0, "float32")


def resample(samples: Audio, rate: float) -> Audio:
    """Bring samples at `rate` Hz to 16 kHz."""
    resampled: Audio = samples if rate == SAMPLE_RATE else soxr.resample(samples, rate, SAMPLE_RATE)
    return resampled


def resampled_stream(chunks: Iterable[Audio], rate: float) -> Iterator[Audio]:
    """Bring consecutive chunks at `rate` Hz to 16 kHz."""
    if rate == SAMPLE_RATE:
        yield from chunks
        return
    resampler = soxr.ResampleStream(rate, SAMPLE_RATE, 1)
    yield from map(resampler.resample_chunk, chunks)
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)


def to_mono(samples: Channels, channel: int | None = None) -> Audio:
    """Return one channel, or the mean of all. One that opposes the loudest is inverted, or the two would cancel."""
    if channel is not None or len(samples) == 1:
        return np.ascontiguousarray(samples[channel or 0])
    powers = np.einsum("ij,ij->i", samples, samples)
    products = np.einsum("ij,j->i", samples, samples[powers.argmax()])
    opposed = products < OPPOSED * np.sqrt(powers) * np.sqrt(powers.max())
    mixed: Audio = np.einsum("i,ij->j", np.where(opposed, -1, 1).astype(np.float32) / len(samples), samples)
    return mixed


class AudioStream:
    """Iterating decodes a stretch of a file once, in blocks of (channels, samples) at the file's own `rate`.

    Packets that cannot be decoded become silence, so that later times stay right.
    """

    def __init__(
        self, path: Media, start: float = 0.0, end: float | None = None, block_seconds: float = BLOCK_SECONDS
    ) -> None:
        self.path, self.start, self.end, self._block_seconds = path, start, end, block_seconds
        self.rate = SAMPLE_RATE
        self.damaged: list[tuple[float, float]] = []  # the start and end of each such packet, in seconds
        self.cut_short = False  # known once the file has been read to its end
        self._channels, self._position = 1, 0  # in samples from the file's start, with those that are not yet yielded

    def __iter__(self) -> Iterator[Channels]:
        with open_container(self.path) as container:
            stream = container.streams.audio[0]
            self.rate, self._channels = stream.rate or SAMPLE_RATE, stream.channels or 1
            first, last = round(self.start * self.rate), None if self.end is None else round(self.end * self.rate)
            for position, block in self._blocks(container):
                wanted = block[:, max(0, first - position) : None if last is None else max(0, last - position)]
                if wanted.size:
                    yield wanted
                if last is not None and position + block.shape[1] >= last:
                    return
            if self.damaged and sum(b - a for a, b in self.damaged) >= self._position / self.rate - GAP_SECONDS:
                raise UserError(f"{self.path} cannot be read as audio or video (none of it can be decoded)")
            if not isinstance(self.path, Pipe):
                self.cut_short = is_cut_short(self.path, container, self._position / self.rate)

    def mono(self, channel: int | None = None) -> Iterator[Audio]:
        """Yield blocks at 16 kHz, of one channel or of their mix."""
        blocks = (to_mono(block, channel) for block in self)
        if (first := next(blocks, None)) is not None:  # the rate is known from then on
            yield from resampled_stream(chain([first], blocks), self.rate)

    def warnings(self) -> list[str]:
        """Return what was wrong with the file. Call it after the file has been read."""
        found = [f"{self.path} is cut short, after {self._position / self.rate:.1f} s"] if self.cut_short else []
        if self.damaged:
            seconds, first = sum(end - start for start, end in self.damaged), self.damaged[0][0]
            found.append(f"{self.path} is damaged: {seconds:.2f} s cannot be decoded, first at {first:.1f} s")
        return found

    def _blocks(self, container: InputContainer) -> Iterator[tuple[int, Channels]]:
        """Yield blocks of samples, each with the index of its first sample in the file."""
        fifo, form = av.AudioFifo(), None
        held, reached = 0, None  # the first sample in the fifo, and the time at which its last ends
        limit = np.inf if self.end is None else self.end + GAP_SECONDS
        for time, seconds, frame in self._frames(container):
            if reached is None:
                reached = min(time, self.start)
                held = round(reached * self.rate)
            own = frame and (frame.sample_rate, frame.format.name, frame.layout.name)
            has_gap = time - reached > GAP_SECONDS or (time > reached and not fifo.samples_written)
            if own != form or has_gap or fifo.samples > self._block_seconds * self.rate or reached > limit:
                yield held, (block := self._drain(fifo))
                fifo, form, held = av.AudioFifo(), own, held + block.shape[1]
            if has_gap or frame is None:
                reached = max(reached, time) + (0 if frame else seconds)
                while (count := min(round(reached * self.rate) - held, BLOCK_SECONDS * self.rate)) > 0:
                    yield held, np.zeros((self._channels, count), np.float32)
                    held += count
            if frame:
                frame.pts = None
                fifo.write(frame)
                reached += seconds
        yield held, (block := self._drain(fifo))
        self._position = held + block.shape[1]

    def _frames(self, container: InputContainer) -> Iterator[tuple[float, float, av.AudioFrame | None]]:
        """Yield each frame with its time and length in seconds. None stands for an undecodable packet."""
        stream, origin = container.streams.audio[0], origin_of(container)
        tick, counted = float(stream.time_base or 0), seek(container, self.path, self.start)
        end = counted or 0.0
        for packet in container.demux(stream):
            length = (packet.duration or 0) * tick
            frames: list[av.AudioFrame | None]
            try:
                frames = [*packet.decode()]
            except av.FFmpegError:
                frames = [None]
            if counted is not None:  # the decoder may drop a packet's first samples, so frames are placed by its end
                counted += length
                end = counted - sum(frame.samples / frame.sample_rate if frame else length for frame in frames)
            for frame in frames:
                pts = frame.pts if frame else packet.pts
                time = end if pts is None or counted is not None else pts * tick - origin
                seconds = frame.samples / frame.sample_rate if frame else length
                end = time + seconds
                if frame is None and time >= self.start:
                    self.damaged.append((time, end))
                yield time, seconds, frame

    def _drain(self, fifo: av.AudioFifo) -> Channels:
        """Empty the FIFO into floats, at the sample rate and channel count that the file starts with."""
        if not fifo.samples or (frame := fifo.read()) is None:
            return np.zeros((self._channels, 0), np.float32)
        raw = frame.to_ndarray() if frame.format.is_planar else frame.to_ndarray().reshape(frame.samples, -1).T
        samples = raw.astype(np.float32, order="C")
        if raw.dtype.kind != "f":
            samples *= np.float32(2.0 ** (1 - frame.format.bits))
            samples -= raw.dtype.kind == "u"
        if frame.sample_rate != self.rate:
            samples = soxr.resample(samples.T, frame.sample_rate, self.rate).T
        return samples if len(samples) == self._channels else np.tile(to_mono(samples), (self._channels, 1))
