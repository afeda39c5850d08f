"""Augmentation of audio and of features. The generator that is passed in decides every draw."""

import random
import threading
from collections.abc import Sequence

import numpy as np
from audiomentations import Compose, Gain, PitchShift
from numpy.typing import NDArray

from ...core.audio import Audio, resample
from ...core.window import FRAME_RATE, SAMPLE_RATE
from ...recipes.schema import Augment, Chances
from .noise import Noise
from .radio import transmit
from .rooms import reverberate

NEVER = Chances(**dict.fromkeys(Chances.model_fields, 0.0))
VARIED_NOISE = 0.6
FREQUENCY_MASKS = 2
FREQUENCY_MASK_SHARE = 0.15  # of the bins, at most
TIME_MASK_FRAMES = 12  # at most: shorter than a syllable, so that no word has to be invented
TIME_MASKS_A_SECOND = 0.7
_GLOBAL_GENERATORS = threading.Lock()  # which audiomentations draws from


class Augmenter:
    """Applies a recipe's augmentation in the order that sound meets it: voice, room, noise, channel, features."""

    def __init__(self, settings: Augment) -> None:
        self.settings = settings
        self.chance = chance = settings.chance if settings.enabled else NEVER
        self.noise = Noise.load(settings.noise)
        self._voice = Compose([PitchShift(*settings.pitch, p=chance.pitch), Gain(*settings.gain, p=chance.gain)])

    def draw_speed(self, rng: np.random.Generator) -> float:
        """Draw a playback speed. It is drawn first, as it changes the length that windows are planned for."""
        return round(rng.uniform(*self.settings.speed), 2) if rng.random() < self.chance.speed else 1.0

    def voice(self, audio: Audio, speed: float, rng: np.random.Generator) -> Audio:
        """Change one clip's speed, pitch and gain. The result lasts 1/speed as long, and keeps its end."""
        return _seeded(self._voice, resample(audio, SAMPLE_RATE * speed), rng)

    def channel(self, audio: Audio, rng: np.random.Generator) -> Audio:
        """Add reverberation, noise and a radio channel to a whole window. Its timing does not change."""
        if rng.random() < self.chance.reverb:
            audio = reverberate(audio, rng)
        if rng.random() < self.chance.noise:
            audio = self.noise.add(audio, rng.uniform(*self.settings.snr), rng, varied=rng.random() < VARIED_NOISE)
        return transmit(audio, rng) if rng.random() < self.chance.radio else audio

    def mask(self, hidden: NDArray[np.bool_], spans: Sequence[tuple[float, float]], rng: np.random.Generator) -> None:
        """SpecAugment: mark the (bins, frames) to hide, within the spans (in seconds) that hold speech."""
        for start, end in spans:
            speech = hidden[:, round(start * FRAME_RATE) : round(end * FRAME_RATE)]
            if rng.random() >= self.chance.spec_augment or speech.shape[1] <= TIME_MASK_FRAMES:
                continue
            for _ in range(FREQUENCY_MASKS):
                speech[_band(len(speech), int(FREQUENCY_MASK_SHARE * len(speech)), rng)] = True
            for _ in range(round(TIME_MASKS_A_SECOND * (end - start))):
                speech[:, _band(speech.shape[1], TIME_MASK_FRAMES, rng)] = True


def _band(size: int, widest: int, rng: np.random.Generator) -> slice:
    width = rng.integers(widest + 1)
    first = rng.integers(size - width + 1)
    return slice(first, first + width)


def _seeded(transform: Compose, audio: Audio, rng: np.random.Generator) -> Audio:
    seed = int(rng.integers(2**32))
    with _GLOBAL_GENERATORS:
        random.seed(seed)
        np.random.seed(seed)
        changed: Audio = transform(audio, SAMPLE_RATE)
    return changed
