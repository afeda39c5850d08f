"""Checks that listen to every clip."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import Parallel, delayed

from ..core.audio import read_native
from ..core.errors import UserError
from ..core.hardware import cores
from ..core.progress import progress
from .clip import MAX_CLIP_SECONDS, Clip
from .edges import sounding
from .problems import Problem

SILENT_PEAK = 1e-3  # -60 dB
FULL_SCALE = 0.99
CLIPPED_SHARE = 0.01
MISSING_SECONDS = 0.5  # by which decoding may fall short of the header
BLOCK_SECONDS = 120  # in memory at a time
BATCH = 250  # stretches for a process at a time
PARALLEL_SECONDS = 3600  # of audio, from which processes pay for their start

Stretch = tuple[Path, float, float]


class Measure(NamedTuple):
    sound: int = 0  # a hash of the samples, equal for copies in any lossless format
    peak: float = 0.0
    clipped: float = 0.0  # the share of samples at full scale
    fault: str = ""
    sounding: tuple[float, float] | None = None


def check_audio(clips: Sequence[Clip]) -> tuple[list[Clip], list[int], list[Problem]]:
    """The clips with their `sounding`, a hash of each one's samples (0 for silence), and the problems found.

    Each stretch is read once.
    """
    stretches = list(dict.fromkeys((clip.audio, clip.start, clip.end) for clip in clips))
    batches = [stretches[first : first + BATCH] for first in range(0, len(stretches), BATCH)]
    many = sum(end - start for _, start, end in stretches) > PARALLEL_SECONDS
    measures: dict[Stretch, Measure] = {}
    with progress("Checking audio", len(batches), quiet=not many) as advance:
        run = Parallel(cores(), prefer="processes" if many else "threads", return_as="generator")
        for batch, found in zip(batches, run(delayed(_measure_all)(batch) for batch in batches), strict=True):
            measures.update(zip(batch, found, strict=True))
            advance("")

    sounds, problems = [], []
    first_with: dict[int, str] = {}
    repeated: dict[str, list[str]] = {}
    for clip in clips:
        measure = measures[clip.audio, clip.start, clip.end]
        silent = measure.peak < SILENT_PEAK
        sounds.append(0 if silent else measure.sound)
        if measure.fault:
            problems.append(Problem(clip.origin, "unreadable audio", measure.fault, broken=True))
        elif silent and clip.text:
            problems.append(Problem(clip.origin, "silent audio", f"{clip.audio.name} is silent here", broken=True))
        elif measure.clipped > CLIPPED_SHARE:
            message = f"{measure.clipped:.0%} of the samples of {clip.audio.name} are clipped"
            problems.append(Problem(clip.origin, "clipped audio", message))
        if not silent and (first := first_with.setdefault(measure.sound, clip.origin)) != clip.origin:
            repeated.setdefault(first, []).append(clip.origin)
    for first, copies in repeated.items():
        more = f", and so do {len(copies) - 1} later rows" if len(copies) > 1 else ""
        problems.append(Problem(copies[0], "duplicate audio", f"has the same audio as {first}{more}"))
    return [replace(c, sounding=measures[c.audio, c.start, c.end].sounding) for c in clips], sounds, problems


def _measure_all(stretches: Sequence[Stretch]) -> list[Measure]:
    return [_measure(*stretch) for stretch in stretches]


def _measure(path: Path, start: float, end: float) -> Measure:
    hashed, peak, clipped, count, rate = hashlib.sha256(), 0.0, 0, 0, 1
    try:
        for first in np.arange(start, end, BLOCK_SECONDS).tolist():
            samples, rate = read_native(path, first, min(first + BLOCK_SECONDS, end))
            levels = np.abs(samples)
            if not np.isfinite(loudest := float(levels.max(initial=0))):
                return Measure(fault=f"{path} holds samples that are not numbers")
            hashed.update(samples.data)
            peak, count = max(peak, loudest), count + len(samples)
            clipped += int(np.count_nonzero(levels >= FULL_SCALE)) if loudest >= FULL_SCALE else 0
    except UserError as error:
        return Measure(fault=str(error))
    if not count or count / rate < end - start - MISSING_SECONDS:
        return Measure(fault=f"{path} is cut short: {count / rate:.1f} of {end - start:.1f} s can be read")
    span = sounding(samples, rate) if end - start <= MAX_CLIP_SECONDS else None
    span = span and (start + span[0], start + span[1])
    return Measure(int.from_bytes(hashed.digest()[:8]), peak, clipped / count, sounding=span)
