"""Ordinary speech, synthesized from the sentences in recipes/ordinary: to replay, and to measure forgetting on."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import cycle

from ...core.errors import UserError
from ...core.progress import note
from ...pipeline.grammar import Sentence
from ...recipes.loader import SHIPPED
from ...recipes.schema import Synth, Voices
from ..clip import Clip
from ..readers import read_corpus
from ..splits import position
from .corpus import synthesize_corpus
from .engines.loading import Shelf
from .voices import fetch_voice, speaks

SENTENCES = SHIPPED / "ordinary"  # a file for each language, with a model-written sentence on each line
# Forgetting is measured in this language alone. The others have only espeak-ng, which replay itself teaches, so a
# model can gain on their synthetic speech while it loses on real speech.
SCORED_LANGUAGE = "en"
HELD_OUT_SHARE, MAX_HELD_OUT = 0.2, 40  # of its sentences, for test and for validation alike
SENTENCE_WORDS = 4  # a line with fewer is always said alone, and never held out
PASSAGE_SENTENCES = 1, 3, 1, 2, 1, 5, 1, 2  # in the clips to replay, by turns
REPLAYED_PIPER_VOICES = ["piper:en_US-john-medium", "piper:en_US-ljspeech-medium"]
HELD_OUT_PIPER_VOICES = ["piper:en_GB-cori-high"]


def ordinary_languages() -> list[str]:
    return sorted(file.stem for file in SENTENCES.glob("*.txt"))


def ordinary_sentences(language: str) -> dict[str, list[str]]:
    """Return a language's sentences by split."""
    lines = sorted((SENTENCES / f"{language}.txt").read_text(encoding="utf-8").splitlines(), key=position)
    long = [line for line in lines if len(line.split()) >= SENTENCE_WORDS]
    count = min(round(HELD_OUT_SHARE * len(lines)), MAX_HELD_OUT) if language == SCORED_LANGUAGE else 0
    test, validation = long[:count], long[count : 2 * count]
    return {"train": [line for line in lines if line not in test + validation], "validation": validation, "test": test}


def ordinary_speech(split: str, language: str = SCORED_LANGUAGE, barred_voices: Collection[str] = ()) -> list[Clip]:
    """Return a split's clips, which are synthesized on first use. No sentence or voice of `train` is in the others."""
    # Whisper misrecognizes much of what espeak-ng says, so that speaks only where no Piper voice can.
    pipers = REPLAYED_PIPER_VOICES if split == "train" else HELD_OUT_PIPER_VOICES
    pipers = [voice for voice in pipers if speaks(voice, {language}) and voice not in barred_voices]
    espeaks = [voice for voice in getattr(Voices(), split) if voice.startswith("espeak:")]
    voices = [*filter(_fetch, pipers)] or [voice for voice in espeaks if voice not in barred_voices] or espeaks
    texts = ordinary_sentences(language)[split]
    texts = [*_passages(texts)] if split == "train" else texts
    said = [Sentence("ordinary", text, language, ((language, text),)) for text in texts]
    # Every split is spoken as training data is, in rooms with their noise.
    folder = synthesize_corpus({"train": said}, Synth(voices=Voices(train=tuple(voices), validation=(), test=())))
    return [replace(clip, split=split) for clip in read_corpus(folder).clips]


def fetch_ordinary_voices() -> list[str]:
    """Download the Piper voices of ordinary speech, and return those that are now here."""
    return [*filter(_fetch, [*REPLAYED_PIPER_VOICES, *HELD_OUT_PIPER_VOICES])]


def _passages(sentences: Sequence[str]) -> Iterator[str]:
    """Join some of the sentences. A model that meets only one in each clip learns to stop at the first full stop."""
    sizes, passage = cycle(PASSAGE_SENTENCES), list[str]()
    size = next(sizes)
    for sentence in sentences:
        if len(sentence.split()) < SENTENCE_WORDS:
            yield sentence
            continue
        passage.append(sentence)
        if len(passage) == size:
            yield " ".join(passage)
            size, passage = next(sizes), []
    yield from passage


@cache
def _fetch(voice: str) -> bool:
    """Training must work offline, so a voice that is not here and cannot be downloaded is done without."""
    try:
        fetch_voice(voice, Shelf())
    except UserError:
        note(f"Ordinary speech is synthesized without the voice {voice}, which could not be downloaded.")
        return False
    return True
