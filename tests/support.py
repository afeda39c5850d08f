"""What several test files build."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from whisper_adapt.data_prep.clip import Clip

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
RATE = 16_000

needs_shared = pytest.mark.skipif(not (SHARED / "data").is_dir(), reason="the real corpora in ../shared are absent")


def tone(seconds, hertz=440.0, rate=RATE):
    return (0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)).astype(np.float32)


def write_tone(path, seconds=1.0, hertz=440.0):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, tone(seconds, hertz), RATE)
    return path


def tone_clips(folder, texts, seconds=1.0, languages=("en",), split="train"):
    return [
        Clip(
            write_tone(folder / f"{number}.wav", seconds, 200 + 37 * number),
            text,
            end=seconds,
            language=languages[number % len(languages)],
            split=split,
            recording=f"{number}.wav",
            origin=f"table.csv:{number + 2}",
        )
        for number, text in enumerate(texts)
    ]


def load_corpus(*settings):
    """The corpus that training would get."""
    from whisper_adapt.commands.loading import Loader
    from whisper_adapt.recipes.loader import load_recipe

    loader = Loader(load_recipe(settings))
    return loader.cut(loader.usable())


def said(text, language="en", **fields):
    """A clip that is only scored, never heard."""
    return Clip(Path("unused.wav"), text, language=language, **fields)
