"""Files that were cut short, as by a broken download. FFmpeg reads what is left of them without a word."""

import os
from pathlib import Path

from av.container import InputContainer

from .container import Upload

MISSING_SECONDS = 0.5  # by which the samples may fall short of the header
# FFmpeg estimates the length of these from their size, so their headers promise nothing.
ESTIMATED_FORMATS = ("aac", "ac3", "eac3", "amr", "mpeg", "mpegts")
UNKNOWN_SIZE = 0x7FF00000  # a program that streams a WAV file writes a size from here up, or 0
MISSING_BYTES = 1024  # some writers count their own header twice
OGG_PAGE_BYTES, OGG_HEADER_BYTES = 65_307, 27  # the largest page, and the fixed part of its header


def is_cut_short(path: Path | Upload, container: InputContainer, seconds: float) -> bool:
    """Whether the file says that it holds more than the `seconds` that could be decoded."""
    name, stream = container.format.name, container.streams.audio[0]
    if name == "wav":
        return _wav_is_cut(path)
    if name == "ogg":
        return _ogg_is_cut(path)
    # Only the header that counts an MP3's frames also gives the encoder's delay, which FFmpeg makes its start.
    if name in ESTIMATED_FORMATS or (name == "mp3" and not stream.start_time):
        return False
    if stream.duration:
        return seconds < float(stream.duration * (stream.time_base or 0)) - MISSING_SECONDS
    return len(container.streams) == 1 and seconds < (container.duration or 0) / 1e6 - MISSING_SECONDS


def _wav_is_cut(path: Path | Upload) -> bool:
    with path.open("rb") as file:
        promised = int.from_bytes(header[4:], "little") if (header := file.read(8)).startswith(b"RIFF") else 0
        return file.seek(0, os.SEEK_END) + MISSING_BYTES < promised < UNKNOWN_SIZE


def _ogg_is_cut(path: Path | Upload) -> bool:
    """By the last page being incomplete. Many recorders never flag the end of a stream, so that proves nothing."""
    with path.open("rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - OGG_PAGE_BYTES))
        _, found, rest = file.read().rpartition(b"OggS\0")
    if len(page := found + rest) < OGG_HEADER_BYTES:
        return True
    segments = page[OGG_HEADER_BYTES - 1]
    return len(page) < OGG_HEADER_BYTES + segments + sum(page[OGG_HEADER_BYTES:][:segments])
