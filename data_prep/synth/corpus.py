"""A script, spoken by synthetic voices into a corpus."""

import copy
import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import soundfile
from filelock import FileLock

from ...core.audio import Audio
from ...core.cache import cache_folder
from ...core.files import atomic, digest, stream_digest
from ...core.hardware import cores
from ...core.progress import progress
from ...core.tables import Row, write_table
from ...core.window import SAMPLE_RATE
from ...pipeline.grammar import Sentence
from ...recipes.schema import Synth
from ..augment.noise import Noise
from ..augment.rooms import colour, reverberate
from .casting import Role, cast_script
from .engines.loading import Shelf
from .script import Script
from .voices import ESPEAK, PIPER, Synthesizer, engine_of

VERSION = 3  # of the way that speech is made; part of the cache key
CLIPS_A_LOAD = 64  # for each time that a neural model is loaded, which takes as long as three
MAX_MARGIN = 0.4  # seconds of silence at each end
PAUSE = (0.2, 0.9)  # seconds between the sentences of a talk
ROOM_SNR, ECHOING = (20, 45), 0.4


def synthesize_corpus(script: Script, settings: Synth) -> Path:
    """The folder, in the cache, of a corpus whose splits share no voice."""
    cast = cast_script(script, settings)
    own_files = Shelf(settings.voice_folder).fingerprint()
    key = digest(VERSION, stream_digest(cast), own_files, settings.seed, settings.rooms, settings.rate)
    folder = cache_folder("corpora") / key
    if not folder.is_dir():
        with FileLock(cache_folder("corpora", writable=True) / f"{folder.name}.lock"):
            if not folder.is_dir():
                with atomic(folder) as draft:
                    _record(cast, draft, settings)
    return folder


def _record(cast: list[Role], folder: Path, settings: Synth) -> None:
    def record(number: int, synthesizer: Synthesizer) -> Row:
        split, talk, voice = cast[number]
        rng, name = np.random.default_rng([settings.seed, number]), f"{number:06}.flac"
        audio = _perform(talk, voice, synthesizer, rng)
        if split == "train" and rng.random() < settings.rooms:
            audio = _in_room(audio, rng)
        soundfile.write(folder / name, audio, SAMPLE_RATE)
        place = {"file_name": name, "start": "0.000", "end": f"{len(audio) / SAMPLE_RATE:.3f}"}
        labels = {"speaker": voice, "language": talk[0].language, "split": split, "scenario": talk[0].scenario}
        return {**place, "text": " ".join(one.text for one in talk), **labels, "synthetic": "true"}

    def record_all(numbers: list[int]) -> None:
        with Synthesizer(settings.seed * len(cast) + numbers[0], settings) as synthesizer:
            for number in numbers:
                rows[number] = record(number, synthesizer)
                with counting:
                    advance("")

    folder.mkdir()
    rows: dict[int, Row] = {}
    counting = threading.Lock()
    with progress("Synthesizing speech", len(cast)) as advance, ThreadPoolExecutor(cores()) as pool:
        list(pool.map(record_all, _shares(cast)))
    write_table(folder / "metadata.csv", [rows[number] for number in range(len(cast))])


def _shares(cast: Sequence[Role]) -> list[list[int]]:
    """The clips that one synthesizer speaks, in order: all of espeak-ng's, or some of one neural model's.

    They do not depend on the number of cores, so neither does the audio.
    """
    by_voice = defaultdict(list)
    for number, (_, _, voice) in enumerate(cast):
        by_voice[voice if engine_of(voice) == PIPER else engine_of(voice)].append(number)
    shares = [by_voice.pop(ESPEAK)] if ESPEAK in by_voice else []
    return shares + [own[n : n + CLIPS_A_LOAD] for own in by_voice.values() for n in range(0, len(own), CLIPS_A_LOAD)]


def _perform(talk: Sequence[Sentence], voice: str, synthesizer: Synthesizer, rng: np.random.Generator) -> Audio:
    margins = rng.integers(int(MAX_MARGIN * SAMPLE_RATE), size=2)
    # Copies of one generator keep the rate and the pitch from sentence to sentence.
    sounds = [synthesizer.speak(voice, sentence.speech, copy.deepcopy(rng)) for sentence in talk]
    paused = [np.pad(sound, (0, int(rng.uniform(*PAUSE) * SAMPLE_RATE))) for sound in sounds[:-1]]
    return np.pad(np.concatenate([*paused, sounds[-1]]), margins)


def _in_room(audio: Audio, rng: np.random.Generator) -> Audio:
    """As a recording sounds, which is never silent between words."""
    mixed = Noise().add(reverberate(audio, rng) if rng.random() < ECHOING else audio, rng.uniform(*ROOM_SNR), rng)
    mixed = colour(mixed, rng)
    levelled: Audio = mixed * (abs(audio).max() / max(float(abs(mixed).max()), 1e-9))
    return levelled
