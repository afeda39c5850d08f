"""What a room and a microphone do to a voice."""

import numpy as np
import scipy.fft
from scipy.signal import fftconvolve

from ...core.audio import Audio
from ...core.window import SAMPLE_RATE

COLOUR_DB, COLOUR_BANDS = 5, 8  # the spread of a microphone's gain, and the points at which it is drawn
CUTOFF = (3400, 9000)  # hertz; from a telephone's to none


def reverberate(audio: Audio, rng: np.random.Generator) -> Audio:
    """Convolve with a direct path and a diffuse tail. Simulating a room takes longer than training on it."""
    samples = int(rng.uniform(0.15, 0.6) * SAMPLE_RATE)  # until the tail is 60 dB down
    response = rng.standard_normal(samples) * np.logspace(0, -3, samples)
    response *= 10 ** (-rng.uniform(0, 12) / 20) / np.linalg.norm(response)
    response[0] = 1
    wet: Audio = fftconvolve(audio, (response / np.linalg.norm(response)).astype(np.float32))[: len(audio)]
    return wet


def colour(audio: Audio, rng: np.random.Generator) -> Audio:
    """Through a microphone with an uneven response, which may lack the highest frequencies."""
    size = scipy.fft.next_fast_len(len(audio), real=True)
    hertz = scipy.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    bands = np.geomspace(100, SAMPLE_RATE / 2, COLOUR_BANDS)
    decibels = np.interp(hertz, bands, rng.normal(0, COLOUR_DB, COLOUR_BANDS))
    gain = 10 ** (decibels / 20) / np.sqrt(1 + (hertz / rng.uniform(*CUTOFF)) ** 32)
    coloured: Audio = scipy.fft.irfft(scipy.fft.rfft(audio, size) * gain.astype(np.float32), size)[: len(audio)]
    return coloured
