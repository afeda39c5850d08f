"""Piper: a small neural model for each voice, which speaks one language."""

import json
from pathlib import Path

import numpy as np

from ....core.audio import Audio, resample
from .loading import Shelf, open_session

REPOSITORY = "rhasspy/piper-voices"


def language_of(name: str) -> str:
    return name.partition("_")[0]


def fetch(name: str, shelf: Shelf) -> list[Path]:
    """Return the voice's model and its settings."""
    locale, speaker, quality = name.split("-")
    file = f"{language_of(name)}/{locale}/{speaker}/{quality}/{name}.onnx"
    return [shelf.fetch(REPOSITORY, path) for path in (file, f"{file}.json")]


class Piper:
    def __init__(self, name: str, shelf: Shelf, seed: int) -> None:
        from piper_tts import PiperConfig, PiperVoice

        model, config = fetch(name, shelf)
        self._voice = PiperVoice(open_session(model, seed), PiperConfig.from_dict(json.loads(config.read_bytes())))

    def speak(self, text: str, rate: float, pitch: float, rng: np.random.Generator) -> Audio:
        """A voice with many speakers draws one."""
        from piper_tts import SynthesisConfig

        voice, higher = self._voice, 2 ** (pitch / 6)  # it has no pitch control: it speaks slower, and is played faster
        speaker = int(rng.integers(voice.config.num_speakers)) if voice.config.num_speakers > 1 else None
        config = SynthesisConfig(speaker_id=speaker, length_scale=higher / rate, volume=0.7)
        samples = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text, config)])
        return resample(samples.astype(np.float32), voice.config.sample_rate * higher)
