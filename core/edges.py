"""The silence before and after a clip's sound."""

import numpy as np

from .audio import Audio

STEP = 0.02  # seconds
# Silence is both near the clip's quietest moments and far below its loud ones, in decibels. So a noisy clip has none.
ABOVE_FLOOR, BELOW_LOUD = 10, 25
DEEPEST_FLOOR = 60  # below the loud moments, where a clip has digital silence


def sounding(audio: Audio, rate: int) -> tuple[float, float] | None:
    """Return the times, in seconds, between which the audio is not silent; None if it is too short to tell."""
    size = max(1, round(STEP * rate))
    if len(audio) < size:
        return None
    levels = 10 * np.log10(audio[: len(audio) // size * size].reshape(-1, size).var(axis=1) + 1e-20)
    floor, loud = np.quantile(levels, [0.05, 0.95])
    audible = np.flatnonzero(levels > min(max(floor, loud - DEEPEST_FLOOR) + ABOVE_FLOOR, loud - BELOW_LOUD))
    return float(audible[0] * size / rate), float((audible[-1] + 2) * size / rate)
