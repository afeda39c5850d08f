"""Mixing a training window's audio: its clips are read, varied and laid in noise."""

from collections.abc import Sequence

import numpy as np

from ..core.audio import Audio
from ..core.window import SAMPLE_RATE
from ..data_prep.augment.augmenter import Augmenter
from ..data_prep.augment.noise import clatter
from ..data_prep.clip import Clip
from .sampler import TrainingWindow

KEPT_AUDIO_SECONDS = 3600  # decoded audio held between epochs: 230 MB
CLATTER_CHANCE = 0.6  # for a window without speech


class Mixer:
    """Builds any window from its seed alone, so batches do not depend on their order or on the process."""

    def __init__(self, clips: Sequence[Clip], augmenter: Augmenter) -> None:
        self.clips, self.augmenter = clips, augmenter
        self._kept: dict[int, Audio] = {}
        self._keeps = int(np.searchsorted(np.cumsum([clip.seconds for clip in clips]), KEPT_AUDIO_SECONDS))

    def audio(self, window: TrainingWindow) -> Audio:
        rng = np.random.default_rng([window.seed, 0])
        samples = round(window.seconds * SAMPLE_RATE)
        if not window.parts:
            level = 0 if rng.random() < 0.1 else 10 ** (rng.uniform(-70, -15) / 20)
            noise = self.augmenter.noise.draw(samples, rng)
            if rng.random() < CLATTER_CHANCE:
                noise = clatter(samples, rng) + noise * np.float32(10 ** rng.uniform(-1.5, 0))
            return noise * np.float32(level)
        audio = np.zeros(samples, np.float32)
        for part in (*window.parts, window.cut) if window.cut else window.parts:
            first = round(part.start * SAMPLE_RATE)
            source = self._read(part.clip)[round(part.skipped * SAMPLE_RATE) :]
            source = source[: round(part.seconds * part.speed * SAMPLE_RATE)]
            voice = self.augmenter.voice(source, part.speed, rng)[: samples - first]
            audio[first : first + len(voice)] += voice
        return self.augmenter.channel(audio, rng)

    def _read(self, index: int) -> Audio:
        audio = self._kept[index] if index in self._kept else self.clips[index].read()
        if index < self._keeps:
            self._kept[index] = audio
        return audio
