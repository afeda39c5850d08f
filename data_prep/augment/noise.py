"""Noise, recorded or generated, mixed in at an exact signal-to-noise ratio."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
import scipy.fft

from ...core.audio import Audio, audio_seconds, find_media, read_audio
from ...core.errors import UserError
from ...core.files import digest, file_digest
from ...core.window import SAMPLE_RATE
from .rooms import colour

SILENT = 1e-7  # root mean square


@dataclass(frozen=True)
class Noise:
    """Recordings with their lengths in seconds. With none, noise is generated.

    audiomentations mixes noise too, but cannot give it alone, as windows without speech need, and draws
    from global generators, which evaluation's threads would share.
    """

    files: tuple[tuple[Path, float], ...] = ()

    @classmethod
    def load(cls, path: Path | None) -> Self:
        """The recordings in a folder and below it, or one file."""
        if path is None:
            return cls()
        files = [(file, audio_seconds(file)) for file in find_media(path)]
        if not (usable := tuple((file, seconds) for file, seconds in files if seconds > 0)):
            raise UserError(f"There is no noise recording at {path}.")
        return cls(usable)

    @cached_property
    def fingerprint(self) -> str:
        return digest([file_digest(path) for path, _ in self.files])

    def draw(self, samples: int, rng: np.random.Generator) -> Audio:
        """A random stretch at unit power, or silence if that is what the recording holds there."""
        if self.files:
            path, length = self.files[rng.integers(len(self.files))]
            seconds = min(length, samples / SAMPLE_RATE)
            start = rng.uniform(0, length - seconds)
            noise = np.resize(read_audio(path, start, start + seconds), samples)
        else:
            noise = _generate(samples, rng)
        level = _rms(noise)
        return noise / level if level > SILENT else noise

    def varied(self, samples: int, rng: np.random.Generator) -> Audio:
        """For training, which soon learns a few minutes of noise by heart: two draws, through a random microphone."""
        other = (self.draw, Noise().draw, clatter)[rng.integers(3)](samples, rng)
        noise = colour(self.draw(samples, rng) + other * np.float32(10 ** (rng.uniform(-20, 6) / 20)), rng)
        return noise / max(_rms(noise), SILENT)

    def add(self, speech: Audio, snr: float, rng: np.random.Generator, *, varied: bool = False) -> Audio:
        """The speech, with noise `snr` decibels below its mean power."""
        noise = (self.varied if varied else self.draw)(len(speech), rng)
        mixed: Audio = speech + noise * np.float32(_rms(speech) * 10 ** (-snr / 20))
        return mixed


def clatter(samples: int, rng: np.random.Generator) -> Audio:
    """Bursts of noise at unit power, in a beat or at random, as valves, tools and slides make. Steady noise does not
    teach a model that a sound with a syllable's length need not be speech."""
    seconds, period = samples / SAMPLE_RATE, 10 ** rng.uniform(-0.8, 0.4)
    count = int(seconds / period) + 1
    starts = rng.uniform(0, min(period, seconds)) + period * np.arange(count)
    times, envelope = np.arange(samples, dtype=np.float32) / SAMPLE_RATE, np.zeros(samples, np.float32)
    attack, decay = (period * 10 ** rng.uniform(-2.3, -0.7, 2)).tolist()
    for start in (starts if rng.random() < 0.6 else rng.uniform(0, seconds, count)).tolist():
        near = slice(max(0, int((start - 5 * attack) * SAMPLE_RATE)), int((start + 5 * decay) * SAMPLE_RATE))
        since = times[near] - start
        envelope[near] += np.exp(np.minimum(since / attack, -since / decay))
    bursts = _generate(samples, rng) * envelope
    return bursts / max(_rms(bursts), SILENT)


def _rms(audio: Audio) -> float:
    return float(np.sqrt(np.mean(np.square(audio))))


def _generate(samples: int, rng: np.random.Generator) -> Audio:
    """Something between white and brown noise, with resonances, and at times a machine's hum or beat."""
    size = scipy.fft.next_fast_len(samples, real=True)
    hertz = scipy.fft.rfftfreq(size, 1 / SAMPLE_RATE)
    decibels = -rng.uniform(0, 6) * np.log2(np.maximum(hertz, 80))
    decibels += np.interp(hertz, np.geomspace(50, SAMPLE_RATE / 2, 12), rng.normal(0, 4, 12))
    if rng.random() < 0.4:
        harmonics = np.arange(1, 9) * rng.uniform(50, 450) * size / SAMPLE_RATE
        decibels[harmonics.astype(int)] += rng.uniform(10, 35, len(harmonics))
    spectrum = scipy.fft.rfft(rng.standard_normal(size, np.float32)) * 10 ** (decibels.astype(np.float32) / 20)
    noise: Audio = scipy.fft.irfft(spectrum, size)[:samples]
    if rng.random() < 0.3:
        phase = np.arange(samples, dtype=np.float32) * (2 * np.pi * rng.uniform(0.3, 8) / SAMPLE_RATE)
        noise *= 1 + rng.uniform(0.2, 0.9) * np.sin(phase)
    return noise
