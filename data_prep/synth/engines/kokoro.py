"""Kokoro: one neural model, whose voices are style vectors that can be blended."""

import json
import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ....core.audio import Audio, resample
from .loading import Shelf, open_session

if TYPE_CHECKING:
    from piper_tts.phonemize_espeak import EspeakPhonemizer

REPOSITORY = "onnx-community/Kokoro-82M-v1.0-ONNX"
MODEL_FILES = "onnx/model_quantized.onnx", "tokenizer.json"
NAME = re.compile(r"[a-z][fm]_[a-z]+")  # the first letter stands for the voice's own language
# The languages that it learnt from espeak-ng's phonemes or ones like them, by their letter.
LOCALES = {"a": "en-us", "b": "en-gb-x-rp", "e": "es", "f": "fr", "h": "hi", "i": "it", "p": "pt-br"}
LANGUAGES = {locale[:2]: locale for locale in reversed(LOCALES.values())}
# It has single symbols for affricates, and in English for diphthongs.
AFFRICATES = {"dʒ": "ʤ", "tʃ": "ʧ"}
SYMBOLS = AFFRICATES | {"ts": "ʦ", "dz": "ʣ"}
ENGLISH_SYMBOLS = AFFRICATES | {"aɪ": "I", "aʊ": "W", "eɪ": "A", "ɔɪ": "Y", "oʊ": "O", "əʊ": "Q", "ɚ": "əɹ"}
SAMPLE_RATE, STYLE_SIZE, MAX_PHONEMES = 24_000, 256, 500
OWN_SHARE = (0.4, 1.0)  # of the first voice in a blend
TEMPO_SPREAD = 0.15  # the standard deviation of the log of each phoneme's speed
EDGE_SPEED = 4  # of the silence at both ends, which would take a quarter of the time


def language_of(name: str) -> str:
    return LOCALES.get(name[0], "")[:2]


def fetch(name: str, shelf: Shelf) -> list[Path]:
    """Return the voice's styles, the model and its symbols. The small file is first, so that it is missed early."""
    return [shelf.fetch(REPOSITORY, path) for path in (f"voices/{name}.bin", *MODEL_FILES)]


@cache
def _phonemizer() -> EspeakPhonemizer:
    from piper_tts.phonemize_espeak import EspeakPhonemizer

    return EspeakPhonemizer()


class Kokoro:
    def __init__(self, shelf: Shelf, seed: int) -> None:
        import onnx

        file, tokenizer = (shelf.fetch(REPOSITORY, path) for path in MODEL_FILES)
        model = onnx.load(file)
        # The speed divides each phoneme's duration, so it may be a number for each.
        next(one for one in model.graph.input if one.name == "speed").type.tensor_type.shape.dim[0].dim_param = "speeds"
        self._session, self._shelf = open_session(model.SerializeToString(), seed), shelf
        self._numbers: dict[str, int] = json.loads(tokenizer.read_bytes())["model"]["vocab"]

    def speak(self, blend: str, language: str, text: str, rate: float, pitch: float, rng: np.random.Generator) -> Audio:
        """`blend` is a voice, or two with a + between them."""
        first, *others = blend.split("+")
        phonemes = self._phonemes(text, LOCALES[first[0]] if language_of(first) == language else LANGUAGES[language])
        share, higher = rng.uniform(*OWN_SHARE), 2 ** (pitch / 6)
        styles = self._styles(first)
        styles = share * styles + (1 - share) * self._styles(others[0]) if others else styles
        sounds = []
        for start in range(0, len(phonemes), MAX_PHONEMES):
            tokens = [0, *phonemes[start : start + MAX_PHONEMES], 0]
            speeds = (rate / higher * rng.lognormal(0, TEMPO_SPREAD, len(tokens))).astype(np.float32)
            speeds[[0, -1]] = EDGE_SPEED
            feed = {"input_ids": np.array([tokens]), "style": styles[None, len(tokens) - 3], "speed": speeds}
            sounds.append(self._session.run(None, feed)[0].ravel())
        return resample(np.concatenate(sounds), SAMPLE_RATE * higher)

    def _phonemes(self, text: str, locale: str) -> list[int]:
        from piper_tts.phonemize_espeak import ESPEAK_LOCK  # Piper's voices use the same library, from other threads

        with ESPEAK_LOCK:
            written = " ".join(map("".join, _phonemizer().phonemize(locale, text)))
        for letters, symbol in (ENGLISH_SYMBOLS if locale.startswith("en") else SYMBOLS).items():
            written = written.replace(letters, symbol)
        return [self._numbers[symbol] for symbol in written if symbol in self._numbers] or [self._numbers["."]]

    def _styles(self, name: str) -> Audio:
        """Return the voice's style for each length of a sentence."""
        return np.fromfile(fetch(name, self._shelf)[0], np.float32).reshape(-1, STYLE_SIZE)
