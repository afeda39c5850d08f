"""A synthetic corpus from phrase templates, kept in the cache."""

import copy
import random
from collections import defaultdict
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import soundfile
from filelock import FileLock

from ..core.audio import SAMPLE_RATE
from ..core.cache import cache_folder
from ..core.errors import UserError
from ..core.files import atomic, digest
from ..core.progress import progress
from ..core.tables import write_table
from ..normalizers import get_normalizer
from ..recipes.schema import Synth
from .clip import SPLITS
from .phrases import Phrases, Sentence
from .splits import position
from .voices import check_voice, speak, speaks

VERSION = 1  # of the way that speech is made; part of the cache key
DRAWS_A_CLIP = 50  # before the templates count as used up
PIPER_SHARE = 0.6  # of the sentences that a Piper voice can speak: there are few, but they sound more human
MAX_MARGIN = 0.4  # seconds of silence at each end
PAUSE = (0.2, 0.9)  # seconds between the sentences of a talk

Role = tuple[str, list[Sentence], str]


def synthesize_corpus(settings: Synth) -> Path:
    """The folder of a corpus whose splits share no sentence and no voice."""
    assert settings.phrases is not None
    phrases = Phrases.load(settings.phrases)
    key = digest(VERSION, phrases.model_dump(), settings.model_dump(exclude={"phrases"}))
    folder = cache_folder("corpora") / key
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            with atomic(folder) as draft:
                _record(cast_sentences(phrases, settings), draft, settings.seed)
    return folder


def cast_sentences(phrases: Phrases, settings: Synth) -> list[Role]:
    """Each clip's split, sentences and voice."""
    voices: dict[str, tuple[str, ...]] = dict(settings.voices)
    owners: dict[str, str] = {}
    for split, names in voices.items():
        for name in names:
            check_voice(name)
            if owners.setdefault(name, split) != split:
                raise UserError(f"The voice {name} is in both {owners[name]} and {split}. Keep it in one.")

    rng = random.Random(settings.seed)
    cast = []
    sizes, length = dict(settings.clips), settings.sentences_a_clip
    for split, sentences in _split_sentences(phrases, {name: n * length for name, n in sizes.items()}, rng).items():
        for talk in _talks(sentences, sizes[split], length) if length > 1 else ([one] for one in sentences):
            languages = {language for sentence in talk for language, _ in sentence.speech}
            able = [voice for voice in voices[split] if speaks(voice, languages)]
            if not able:
                raise UserError(f"synth.voices.{split} has no voice that speaks {' and '.join(sorted(languages))}.")
            piper = [voice for voice in able if voice.startswith("piper:")]
            cast.append((split, talk, rng.choice(piper if piper and rng.random() < PIPER_SHARE else able)))
    return cast


def _talks(sentences: list[Sentence], count: int, length: int) -> list[list[Sentence]]:
    """Each keeps to one scenario and language, and these take turns."""
    topics = defaultdict(list)
    for sentence in sentences:
        topics[sentence.scenario, sentence.language].append(sentence)
    streams = cycle([cycle(own) for own in topics.values()])
    return [list(islice(stream, length)) for stream in islice(streams, count)]


def _split_sentences(phrases: Phrases, sizes: dict[str, int], rng: random.Random) -> dict[str, list[Sentence]]:
    plain = get_normalizer("multilingual")
    found: defaultdict[str, dict[str, Sentence]] = defaultdict(dict)
    for sentence in islice(phrases.draw(rng), DRAWS_A_CLIP * sum(sizes.values())):
        words = plain(sentence.text)
        place = position(words)  # a sentence has one split, whatever the seed and the sizes
        split = "test" if place < 0.15 else "validation" if place < 0.25 else "train"
        if len(found[split]) < sizes[split]:
            found[split][words] = sentence
        if all(len(found[split]) == sizes[split] for split in SPLITS):
            break
    if empty := [split for split in SPLITS if not found[split]]:
        raise UserError(f"The phrases give too few different sentences to fill the {empty[0]} split. Add more.")
    # Where the templates run out, sentences are spoken again.
    return {split: (list(found[split].values()) * sizes[split])[: sizes[split]] for split in SPLITS}


def _record(cast: list[Role], folder: Path, seed: int) -> None:
    folder.mkdir()
    rows = []
    with progress("Synthesizing speech", len(cast)) as advance:
        for number, (split, talk, voice) in enumerate(cast):
            rng = np.random.default_rng([seed, number])
            margins = rng.integers(int(MAX_MARGIN * SAMPLE_RATE), size=2)
            # Copies of one generator keep the rate and the pitch from sentence to sentence.
            sounds = [speak(voice, sentence.speech, copy.deepcopy(rng)) for sentence in talk]
            paused = [np.pad(sound, (0, int(rng.uniform(*PAUSE) * SAMPLE_RATE))) for sound in sounds[:-1]]
            name = f"{number:06}.flac"
            soundfile.write(folder / name, np.pad(np.concatenate([*paused, sounds[-1]]), margins), SAMPLE_RATE)
            labels = {"speaker": voice, "language": talk[0].language, "split": split, "scenario": talk[0].scenario}
            rows.append({"file_name": name, "text": " ".join(one.text for one in talk), **labels, "synthetic": "true"})
            advance("")
    write_table(folder / "metadata.csv", rows)
