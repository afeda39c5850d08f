"""Giving each clip of a script its voice."""

import random
from collections import defaultdict
from collections.abc import Sequence
from itertools import cycle, islice
from typing import NamedTuple

from ...core.errors import UserError
from ...pipeline.grammar import Sentence
from ...recipes.schema import Synth
from .script import Script
from .voices import KOKORO, PIPER, engine_of, fetch_voices, is_native, speaks

PIPER_SHARE = 0.6  # of the sentences that a Piper voice can speak: there are few, but they sound more human
# Kokoro is slow. It gains little on Piper, and much on espeak-ng, so without a Piper voice its share is multiplied.
WITHOUT_PIPER = 2


class Role(NamedTuple):
    split: str
    talk: list[Sentence]
    voice: str


def cast_script(script: Script, settings: Synth) -> list[Role]:
    languages = {language for sentences in script.values() for one in sentences for language, _ in one.speech}
    voices: dict[str, tuple[str, ...]] = dict(fetch_voices(settings, languages))
    owners: dict[str, str] = {}
    for split, names in voices.items():
        for name in names:
            if owners.setdefault(name, split) != split:
                raise UserError(f"The voice {name} is in both {owners[name]} and {split}. Keep it in one.")

    rng, length, cast = random.Random(settings.seed), settings.sentences_a_clip, []
    for split, sentences in script.items():
        for talk in _talks(sentences, length) if length > 1 else ([one] for one in sentences):
            languages = {language for sentence in talk for language, _ in sentence.speech}
            if not (able := [voice for voice in voices[split] if speaks(voice, languages)]):
                raise UserError(f"synth.voices.{split} has no voice that speaks {' and '.join(sorted(languages))}.")
            cast.append(Role(split, talk, _choose(able, talk[0].language, settings.kokoro, rng)))
    return cast


def _choose(able: Sequence[str], language: str, kokoro_share: float, rng: random.Random) -> str:
    kokoro, piper = ([voice for voice in able if engine_of(voice) == engine] for engine in (KOKORO, PIPER))
    others = [voice for voice in able if voice not in kokoro]
    if kokoro and (not others or rng.random() < kokoro_share * (1 if piper else WITHOUT_PIPER)):
        return _blend(kokoro, language, rng)
    return rng.choice(piper if piper and rng.random() < PIPER_SHARE else others)


def _blend(voices: Sequence[str], language: str, rng: random.Random) -> str:
    """A native voice keeps its pronunciation in a blend with any other, so two of them make a hundred speakers."""
    first = rng.choice([voice for voice in voices if is_native(voice, language)] or voices)
    return first if (second := rng.choice(voices)) == first else f"{first}+{second.partition(':')[2]}"


def _talks(sentences: list[Sentence], length: int) -> list[list[Sentence]]:
    """Each keeps to one scenario and language, and these take turns."""
    topics = defaultdict(list)
    for sentence in sentences:
        topics[sentence.scenario, sentence.language].append(sentence)
    streams = cycle([cycle(own) for own in topics.values()])
    return [list(islice(stream, length)) for stream in islice(streams, len(sentences) // length)]
