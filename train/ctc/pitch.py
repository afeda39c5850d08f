"""Targets for the pitch head: the melody and the voicing of each frame, by SwiftF0 (Nieradzik, 2025)."""

from functools import cache

import numpy as np
from numpy.typing import NDArray
from swift_f0 import FRAME_PERIOD, SwiftF0

from ...core.alphabet import FRAME_SECONDS
from ...core.audio import Audio
from ...core.window import SAMPLE_RATE
from ..sampler import Part

LOWEST, HIGHEST = 55, 600  # Hz
VOICED = 0.5  # the tracker's confidence from which a frame is voiced
UNIT = 3.0  # semitones in one unit of the target

Track = NDArray[np.float32]  # a value for each of the tracker's frames, which is NaN where it is not voiced

_tracker = cache(lambda: SwiftF0(threads=1, spin=False))  # the collating threads share it


def track_pitch(audio: Audio) -> Track:
    """Return the pitch against its median. A tone is relative, and so this holds after a change of speed or pitch."""
    found = _tracker().detect(audio, SAMPLE_RATE, LOWEST, HIGHEST)
    semitones, voiced = 12 * np.log2(found.pitch_hz), found.confidence >= VOICED
    centre = np.median(semitones[voiced]) if voiced.any() else 0
    return np.where(voiced, (semitones - centre) / UNIT, np.nan).astype(np.float32)


def played(track: Track, part: Part) -> Track:
    """Return a clip's track for each frame of its window, after trimming and a change of speed."""
    times = part.skipped + part.speed * FRAME_SECONDS * np.arange(int(part.seconds / FRAME_SECONDS))
    return track.take(np.rint(times / FRAME_PERIOD).astype(np.intp), mode="clip")
