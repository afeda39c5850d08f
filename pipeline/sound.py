"""Where there may be speech: where the VAD finds it, and wherever the sound's level cannot rule it out."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.audio import Audio
from ..core.window import SAMPLE_RATE
from .sources import quietest
from .vad import Span

STEP = 0.1  # seconds over which a level is measured
DIGITAL_SILENCE = -90  # decibels below full scale
# In decibels. The VAD misses speech in noise that is nearly as loud, and a voice that is hoarse or far away.
MASKING = 12  # below the speech, down to which any sound may hide more of it
ABOVE_FLOOR, FAINTEST = 12, 30  # a quieter sound must stand this far out of the pauses, and be no further below speech
SWELL, SWELL_STEPS = 6, 8  # and rise this far above a dip on each side, so near: speech is never steady
EDGE = 0.2  # seconds beside speech that belong to it
MIN_SOUND, MIN_PAUSE = 0.3, 0.5  # seconds
SHORTEST_PART = 0.4  # of the longest, where a stretch is cut


def find_sound(audio: Audio, speech: Sequence[Span]) -> list[Span]:
    """Return the VAD's `speech`, joined with the other audible spans, which only the recognizer can judge."""
    size = round(STEP * SAMPLE_RATE)
    levels = 10 * np.log10(np.pad(audio, (0, -len(audio) % size)).reshape(-1, size).var(axis=1) + 1e-20)
    spoken, near = (_mask(speech, len(levels), edge) for edge in (0, EDGE))
    audible = ~near & (levels > DIGITAL_SILENCE)
    if spoken.any() and audible.any():
        voice, floor = np.median(levels[spoken]), np.quantile(levels[audible], 0.25)
        stands_out = (levels > max(floor + ABOVE_FLOOR, voice - FAINTEST)) & (levels > _dips(levels) + SWELL)
        audible &= (levels > voice - MASKING) | stands_out
    steps = [(step * STEP, (step + 1) * STEP) for step in np.flatnonzero(audible).tolist()]
    doubted = [(start, end) for start, end in _merged(steps, MIN_PAUSE) if end - start > MIN_SOUND - STEP / 2]
    seconds, reach = len(audio) / SAMPLE_RATE, EDGE + STEP
    return _merged([*speech, *((max(0.0, start - reach), min(seconds, end + reach)) for start, end in doubted)], 0)


def cut_at_pauses(span: Span, audio: Audio, speech: Sequence[Span], longest: float) -> Iterator[Span]:
    """Cut a span into parts of at most `longest` seconds, at the VAD's longest pause or the quietest moment."""
    start, end = span
    while end - start > longest:
        low, high = start + SHORTEST_PART * longest, start + longest
        edges = np.clip([low, *(time for spoken in speech for time in spoken), high], low, high).reshape(-1, 2)
        first, last = max(edges.tolist(), key=lambda pause: pause[1] - pause[0])
        first, last = (first, last) if last > first else (low, high)
        stretch = audio[round(first * SAMPLE_RATE) : round(last * SAMPLE_RATE)]
        cut = first + quietest(stretch) if last - first > MIN_PAUSE else (first + last) / 2
        yield start, cut
        start = cut
    yield start, end


def _dips(levels: np.ndarray) -> np.ndarray:
    """For each step, the higher of the lowest levels just before it and just after it."""
    lowest = sliding_window_view(np.pad(levels, SWELL_STEPS, "edge"), SWELL_STEPS + 1).min(axis=1)
    dips: np.ndarray = np.maximum(lowest[:-SWELL_STEPS], lowest[SWELL_STEPS:])
    return dips


def _mask(spans: Sequence[Span], steps: int, edge: float) -> np.ndarray:
    mask = np.zeros(steps, bool)
    for start, end in spans:
        mask[max(0, round((start - edge) / STEP)) : round((end + edge) / STEP)] = True
    return mask


def _merged(spans: Sequence[Span], pause: float) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start - merged[-1][1] <= pause:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return merged
