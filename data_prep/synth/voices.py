"""Voices by their names, such as kokoro:af_heart, piper:en_US-john-medium and espeak:m3."""

from collections.abc import Collection, Sequence
from typing import Self

import numpy as np

from ...core.audio import Audio
from ...core.errors import UserError, suggest
from ...core.progress import note
from ...recipes.schema import Synth, Voices
from .engines import espeak, kokoro, piper
from .engines.loading import Shelf

KOKORO, PIPER, ESPEAK = "kokoro", "piper", "espeak"
# A hub's mirror may lack a default voice, and a corpus then does without it. These few it must have.
ESSENTIAL = ("piper:en_US-john-medium", "piper:en_US-ljspeech-medium", "piper:en_GB-cori-high")
SPARE = frozenset(voice for _, names in Voices() for voice in names).difference(ESSENTIAL)
DEFAULTS = Synth()


def engine_of(voice: str) -> str:
    return voice.partition(":")[0]


def check_voice(voice: str) -> None:
    engine, _, name = voice.partition(":")
    variants = [f"{ESPEAK}:{variant}" for variant in espeak.variants()]
    is_neural = (engine == PIPER and name.count("-") == 2) or (engine == KOKORO and kokoro.NAME.fullmatch(name))
    if not (is_neural or voice in variants):
        examples = "kokoro:af_heart, piper:en_US-john-medium or espeak:m3"
        raise UserError(f"{voice!r} is not a voice like {examples}.{suggest(voice, variants)}")


def speaks(voice: str, languages: set[str]) -> bool:
    """Whether the voice has all these languages. Only espeak-ng changes language within a sentence."""
    engine, _, name = voice.partition(":")
    if engine == KOKORO:
        return len(languages) == 1 and languages <= kokoro.LANGUAGES.keys()
    return engine == ESPEAK or languages == {piper.language_of(name)}


def is_native(voice: str, language: str) -> bool:
    """Whether it is a Kokoro voice's own language. It speaks the others with an accent."""
    return kokoro.language_of(voice.partition(":")[2]) == language


class Synthesizer:
    """Speaks in any voice. What it says, in order, and its seed decide every sample, so threads may not share one.

    Only one synthesizer at a time may use espeak-ng's voices.
    """

    def __init__(self, seed: int = 0, settings: Synth = DEFAULTS) -> None:
        self._seed, self._shelf, self._rate = seed % 2**31, Shelf(settings.voice_folder), settings.rate
        self._pipers: dict[str, piper.Piper] = {}
        self._kokoro: kokoro.Kokoro | None = None
        self._espeak: espeak.Espeak | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._espeak:
            self._espeak.unload()

    def speak(self, voice: str, speech: Sequence[tuple[str, str]], rng: np.random.Generator) -> Audio:
        """Stretches of (language, text) in one voice, at a random rate and pitch."""
        engine, _, name = voice.partition(":")
        rate, pitch, text = rng.uniform(*self._rate), rng.uniform(-1, 1), " ".join(text for _, text in speech)
        if engine == PIPER:
            self._pipers[name] = self._pipers.get(name) or piper.Piper(name, self._shelf, self._seed)
            return self._pipers[name].speak(text, rate, pitch, rng)
        if engine == KOKORO:
            self._kokoro = self._kokoro or kokoro.Kokoro(self._shelf, self._seed)
            return self._kokoro.speak(name, speech[0][0], text, rate, pitch, rng)
        self._espeak, accent = self._espeak or espeak.Espeak(self._seed), int(rng.integers(1000))
        return np.concatenate([self._espeak.speak(name, *stretch, rate, pitch, accent) for stretch in speech])


def fetch_voice(voice: str, shelf: Shelf) -> None:
    """Download the voice's files, unless the folder or the hub's cache has them. espeak-ng needs none."""
    engine, _, name = voice.partition(":")
    try:
        if engine != ESPEAK:
            (piper if engine == PIPER else kokoro).fetch(name, shelf)
    except UserError as error:
        raise UserError(f"The voice {voice} is not here: {error}") from error


def _is_replaceable(voice: str, rivals: Sequence[str], languages: Sequence[str]) -> bool:
    """Whether it is Kokoro's, and other engines' voices speak all these languages."""
    others = [rival for rival in rivals if engine_of(rival) != KOKORO]
    return engine_of(voice) == KOKORO and all(any(speaks(one, {code}) for one in others) for code in languages)


def fetch_voices(settings: Synth, languages: Collection[str] = ()) -> Voices:
    """Return the voices that are wanted, and are now here. If languages are given, a voice must speak one of them."""
    voices, folder = settings.voices, settings.voice_folder
    if folder and not folder.is_dir():
        raise UserError(f"synth.voice_folder: {folder} is not a folder.")
    here, lacking = set(), list[str]()
    for voice, rivals in ((voice, names) for _, names in voices for voice in names):
        check_voice(voice)
        spoken = [language for language in languages or kokoro.LANGUAGES if speaks(voice, {language})]
        if (languages and not spoken) or (not settings.kokoro and _is_replaceable(voice, rivals, spoken)):
            continue
        try:
            # Kokoro's many voices are in one place, so a machine that is offline waits for only one of them.
            is_hopeless = voice in SPARE and engine_of(voice) == KOKORO and KOKORO in map(engine_of, lacking)
            fetch_voice(voice, Shelf(folder, downloads=not is_hopeless))
            here.add(voice)
        except UserError:
            if voice not in SPARE:
                raise
            lacking.append(voice)
    if lacking:
        some = ", ".join(lacking[:3]) + (f" and {len(lacking) - 3} more" if len(lacking) > 3 else "")
        note(f"Going on without voices that could not be downloaded: {some}. synth.voice_folder may hold them.")
    return Voices(**{split: tuple(voice for voice in names if voice in here) for split, names in voices})
