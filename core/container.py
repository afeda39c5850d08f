"""Audio and video files as FFmpeg's packets: opening one, its true length, and seeking in it.

A header's length is often an estimate, or wrong. So the length and the places to seek to come from the packets.
"""

from bisect import bisect
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer

from .errors import UserError

WAV_OPTIONS = {"max_probe_packets": "1", "max_size": "8192"}  # searching 32 packets for DTS takes longer than decoding
# A recorder cannot know the length that it writes in the header, and FFmpeg would study 5 s before it starts.
PIPE_OPTIONS = {"ignore_length": "1", "max_size": "1024", "analyzeduration": "100000"}
# These store no times, so FFmpeg seeks in them by an estimate, or by reading from the start. We seek to a byte instead.
UNTIMED_FORMATS = ("mp3", "aac", "ac3", "eac3", "amr", "wav")
PRE_ROLL = 0.5  # seconds that a codec needs after a seek, before its output is right
MARK_SECONDS = 2.0  # between the packets whose bytes are remembered
RESTART_SECONDS = 1.0  # by which times must fall back to show that another stream was appended


@dataclass(frozen=True, slots=True)
class Index:
    seconds: float
    channels: int
    marks: tuple[tuple[float, int], ...]  # the time and the byte of some packets, in an untimed format
    seekable: bool  # false where times start again within the file


@dataclass(frozen=True)
class Upload:
    """A file's content, which is held in memory."""

    content: bytes = field(repr=False)

    def open(self, _mode: str = "rb") -> BinaryIO:
        return BytesIO(self.content)

    def __str__(self) -> str:
        return "The file"


class Pipe:
    def __str__(self) -> str:
        return "The standard input"


Media = Path | Upload | Pipe


@contextmanager
def open_container(media: Media) -> Iterator[InputContainer]:
    """Open a file with FFmpeg, and refuse it unless it has an audio stream that can be decoded."""
    try:
        with _open(media) as container:
            if not container.streams.audio:
                raise UserError(f"{media} has no audio track")
            if container.streams.audio[0].codec_context is None:
                raise UserError(f"{media} cannot be read as audio or video (its codec is unknown)")
            yield container
    except av.FFmpegError as error:
        advice = ". Raw samples need a WAV header, and MP4 must be a file." if isinstance(media, Pipe) else ""
        raise UserError(f"{media} cannot be read as audio or video ({error.strerror}){advice}") from error


def _open(media: Media) -> InputContainer:
    """A playlist must not be able to make FFmpeg fetch anything, nor an upload to make it read a file."""
    source: str | BinaryIO
    if isinstance(media, Upload):
        source, protocol, options = media.open(), "none", WAV_OPTIONS if media.content.startswith(b"RIFF") else {}
    elif isinstance(media, Pipe):
        source, protocol, options = "pipe:0", "pipe", WAV_OPTIONS | PIPE_OPTIONS
    elif media.is_file():
        source, protocol, options = str(media.absolute()), "file", WAV_OPTIONS if media.suffix.lower() == ".wav" else {}
    else:
        raise UserError(f"{media} does not exist")
    return av.open(source, "r", metadata_errors="ignore", container_options=options | {"protocol_whitelist": protocol})


def origin_of(container: InputContainer) -> float:
    """Return the time at which the recording starts, in seconds on the packets' clock."""
    return (container.start_time or 0) / av.time_base


def read_index(media: Media) -> Index:
    """Scan a file's packets. The result is remembered for as long as a file on disk is unchanged."""
    if not isinstance(media, Path) or not media.is_file():
        return _scan(media)
    status = media.stat()
    return _remembered_index(media, (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=2**16)
def _remembered_index(path: Path, _version: object) -> Index:
    return _scan(path)


def _scan(media: Media) -> Index:
    with open_container(media) as container:
        stream, shift = container.streams.audio[0], -origin_of(container)
        tick, untimed = float(stream.time_base or 0), _is_untimed(container)
        end, seekable = 0.0, True
        marks: list[tuple[float, int]] = []
        for packet in container.demux(stream):
            if packet.pts is None:
                continue
            time = packet.pts * tick + shift
            if time < end - RESTART_SECONDS and end > 0:
                shift, time, seekable = shift + end - time, end, False
            if untimed and packet.pos is not None and time >= MARK_SECONDS * (len(marks) + 1):
                marks.append((time, packet.pos))
            end = max(end, time + (packet.duration or 0) * tick)
        return Index(round(end, 6), stream.channels, tuple(marks), seekable)


def seek(container: InputContainer, media: Media, start: float) -> float | None:
    """Go to a packet a little before `start` seconds. Returns its time, if the packet will not carry that itself."""
    if start <= PRE_ROLL or not (index := read_index(media)).seekable:
        return None
    if not _is_untimed(container):
        container.seek(int((origin_of(container) + start - PRE_ROLL) * av.time_base))
    elif passed := bisect(index.marks, (start - PRE_ROLL, 0)):
        time, byte = index.marks[passed - 1]
        container.seek(byte, unsupported_byte_offset=True)
        return time
    return None


def _is_untimed(container: InputContainer) -> bool:
    """Whether we must seek by bytes. FFmpeg seeks exactly in uncompressed audio, so that needs no help."""
    codec = container.streams.audio[0].codec_context.name
    return container.format.name in UNTIMED_FORMATS and not codec.startswith("pcm_")
