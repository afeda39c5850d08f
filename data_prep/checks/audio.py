"""Checks of every clip's samples. Each file is decoded once, from start to end, however many rows point into it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed
from xxhash import xxh3_64

from ...core.audio import Audio, AudioStream, Channels, to_mono
from ...core.edges import sounding
from ...core.errors import UserError
from ...core.hardware import cores
from ...core.progress import progress
from ...core.truncation import MISSING_SECONDS
from ..clip import MAX_CLIP_SECONDS, Clip
from ..problems import Problem

SILENT_PEAK = 1e-3  # -60 dB
FULL_SCALE = 0.99
CLIPPED_SHARE = 0.01
BATCH = 250  # stretches for a process at a time, or else those of one file
PARALLEL_SECONDS = 3600  # of audio, from which processes pay for their start

Region = tuple[float, float, int | None]  # of a file: the start, the end and the channel


class Measure(NamedTuple):
    fault: str = ""  # why the stretch cannot be used; the rest is then unset
    end: float = 0.0  # where the samples end, if that is a little before the stretch does
    sound_hash: str = ""  # empty for silence
    recording_hash: str = ""
    clipped: float = 0.0  # the share of samples at full scale
    damaged: float = 0.0  # seconds that cannot be decoded
    sounding: tuple[float, float] | None = None


def check_audio(clips: Sequence[Clip]) -> tuple[list[Clip], list[Problem]]:
    """Return the clips with their hashes and their silent edges found, and the problems with their audio."""
    files: defaultdict[Path, dict[Region, None]] = defaultdict(dict)
    for clip in clips:
        files[clip.audio][clip.start, clip.end, clip.channel] = None
    batches = list(_batches({path: sorted(own, key=lambda stretch: stretch[0]) for path, own in files.items()}))
    many = len(batches) > 1 and sum(clip.seconds for clip in clips) > PARALLEL_SECONDS
    measures: dict[Path, dict[Region, Measure]] = {}
    with progress("Checking audio", len(batches), quiet=not many) as advance:
        run = Parallel(cores(), prefer="processes" if many else "threads", return_as="generator")
        for found in run(delayed(_measure_files)(batch) for batch in batches):
            measures |= found
            advance("")

    checked, problems = [], list[Problem]()
    for clip in clips:
        measure = measures[clip.audio][clip.start, clip.end, clip.channel]
        problems += _problems(clip, measure)
        clip = replace(clip, sound_hash=measure.sound_hash, recording_hash=measure.recording_hash)
        checked.append(replace(clip, end=measure.end or clip.end, sounding=measure.sounding))
    return checked, [*problems, *_duplicates(checked)]


def _problems(clip: Clip, measure: Measure) -> Iterator[Problem]:
    name = clip.audio.name
    if measure.fault:
        yield Problem(clip.origin, "unreadable audio", measure.fault, broken=True)
    elif measure.damaged:
        message = f"{measure.damaged:.2f} s of {name} cannot be decoded here"
        yield Problem(clip.origin, "damaged audio", message, broken=measure.damaged > MISSING_SECONDS)
    elif clip.text and not measure.sound_hash:
        yield Problem(clip.origin, "silent audio", f"{name} is silent here", broken=True)
    elif measure.clipped > CLIPPED_SHARE:
        yield Problem(clip.origin, "clipped audio", f"{measure.clipped:.0%} of the samples of {name} are clipped")


def _duplicates(clips: Sequence[Clip]) -> Iterator[Problem]:
    origins = defaultdict(list)
    for clip in clips:
        if clip.sound_hash:
            origins[clip.sound_hash].append(clip.origin)
    for first, *copies in origins.values():
        if copies:
            more = f", and so do {len(copies) - 1} later rows" if len(copies) > 1 else ""
            yield Problem(copies[0], "duplicate audio", f"has the same audio as {first}{more}")


def _batches(files: dict[Path, list[Region]]) -> Iterator[dict[Path, list[Region]]]:
    batch, size = {}, 0
    for path, stretches in files.items():
        batch[path] = stretches
        if (size := size + len(stretches)) >= BATCH:
            yield batch
            batch, size = {}, 0
    if batch:
        yield batch


def _measure_files(files: dict[Path, list[Region]]) -> dict[Path, dict[Region, Measure]]:
    measures = {}
    for path, stretches in files.items():
        try:
            measures[path] = _measure_file(path, stretches)
        except UserError as error:
            measures[path] = dict.fromkeys(stretches, Measure(str(error)))
    return measures


def _measure_file(path: Path, stretches: Sequence[Region]) -> dict[Region, Measure]:
    """Measure regions of one file in a single pass. They must be sorted by their starts."""
    stream, whole, position = AudioStream(path), xxh3_64(), 0
    meters: list[_Meter] = []
    running: list[_Meter] = []
    for block in stream:
        whole.update(_hashed(block))
        reached = position + block.shape[1]
        while len(meters) < len(stretches) and stretches[len(meters)][0] * stream.rate < reached:
            meters.append(_Meter(stretches[len(meters)], stream.rate))
            running.append(meters[-1])
        running = [meter for meter in running if meter.take(block, position)]
        position = reached
    meters += [_Meter(stretch, stream.rate) for stretch in stretches[len(meters) :]]
    seconds = position / stream.rate
    return {meter.stretch: meter.measure(stream, seconds, whole.hexdigest()) for meter in meters}


def _hashed(samples: Channels) -> memoryview:
    """The same bytes for copies in any lossless format, and for a mono recording that was saved as stereo."""
    hashed: Audio = np.ascontiguousarray(samples[0]) if len(samples) == 1 else samples.max(axis=0)
    return hashed.data


class _Meter:
    """Measures one stretch as its file's blocks go by."""

    def __init__(self, stretch: Region, rate: int) -> None:
        self.stretch, self._rate = stretch, rate
        self._hash, self._peak, self._clipped, self._count = xxh3_64(), 0.0, 0, 0
        self._pieces: list[Audio] = []  # of a clip that is not long, until it ends
        self._sounding: tuple[float, float] | None = None

    def take(self, block: Channels, position: int) -> bool:
        """Take the block that starts at this sample. Returns whether the stretch goes on after it."""
        start, end, channel = self.stretch
        first, last = (max(0, round(time * self._rate) - position) for time in (start, end))
        own = block[:, first:last] if channel is None else block[channel : channel + 1, first:last]
        self._hash.update(_hashed(own))
        levels = np.abs(mono := to_mono(own))
        self._peak, self._count = float(levels.max(initial=self._peak)), self._count + len(mono)
        self._clipped += int(np.count_nonzero(levels >= FULL_SCALE)) if self._peak >= FULL_SCALE else 0
        if end - start <= MAX_CLIP_SECONDS:
            self._pieces.append(mono)
        if not (goes_on := bool(last > block.shape[1])):
            self._finish()
        return goes_on

    def measure(self, stream: AudioStream, seconds: float, recording_hash: str) -> Measure:
        """Return the result, after the stream has been read and has given this many seconds."""
        self._finish()
        start, end, _ = self.stretch
        if not np.isfinite(self._peak):
            return Measure(f"{stream.path} holds samples that are not numbers")
        if not self._count or end > seconds + (-MISSING_SECONDS if stream.cut_short else MISSING_SECONDS):
            return Measure(f"{stream.path} is cut short: only its first {seconds:.1f} s can be read")
        damaged = sum(max(0.0, min(end, last) - max(start, first)) for first, last in stream.damaged)
        sound_hash = self._hash.hexdigest() if self._peak >= SILENT_PEAK else ""
        clipped = self._clipped / self._count
        return Measure("", min(end, seconds), sound_hash, recording_hash, clipped, damaged, self._sounding)

    def _finish(self) -> None:
        if self._pieces and np.isfinite(self._peak) and (span := sounding(np.concatenate(self._pieces), self._rate)):
            self._sounding = self.stretch[0] + span[0], self.stretch[0] + span[1]
        self._pieces = []
