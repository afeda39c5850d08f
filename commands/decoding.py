"""Decoding a corpus for scoring: the same mixtures for every model, and a cache for untuned ones."""

import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path

import numpy as np

from ..core.audio import SAMPLE_RATE, Audio
from ..core.errors import UserError
from ..core.files import cache_folder, digest, file_digest
from ..core.progress import progress
from ..data_prep.clip import Clip
from ..data_prep.corpus import sound_digests
from ..data_prep.noise import Noise
from ..pipeline.recognizer import Recognizer, Request, Transcript

VERSION = 1  # of mixing and decoding; part of the cache key
NOISE_PROBES = 10
PROBE_SECONDS = 5


def mixture(clip: Clip, sound: str, noise: Noise, snr: float | None) -> Audio:
    """The clip, in the stretch of noise that its content picks."""
    audio = clip.read()
    return audio if snr is None else noise.add(audio, snr, np.random.default_rng(int(sound, 16)))


def _probe(noise: Noise, number: int) -> Audio:
    rng = np.random.default_rng(number)
    return noise.draw(PROBE_SECONDS * SAMPLE_RATE, rng) * np.float32(10 ** (rng.uniform(-50, -20) / 20))


class Decoder:
    """One CTranslate2 model. With `cached`, hypotheses are kept by the content of model, audio and noise."""

    def __init__(self, name: str, folder: Path, beam_size: int, noise: Noise, *, cached: bool) -> None:
        self.name, self.folder, self.beam_size, self.noise, self.cached = (name, folder, beam_size, noise, cached)

    def clips(self, clips: Sequence[Clip], snr: float | None = None) -> list[Transcript]:
        sounds = sound_digests(clips)
        heard = None if snr is None else (snr, self.noise.fingerprint)
        requests = [
            (digest(sound, heard, clip.language), (partial(mixture, clip, sound, self.noise, snr), clip.language))
            for clip, sound in zip(clips, sounds, strict=True)
        ]
        return self._decode(f"{clips[0].split or 'the'} clips" + ("" if snr is None else f" at {snr:g} dB"), requests)

    def noise_alone(self, language: str) -> list[Transcript]:
        requests = [
            (digest(self.noise.fingerprint, number, language), (partial(_probe, self.noise, number), language))
            for number in range(NOISE_PROBES)
        ]
        return self._decode("noise alone", requests)

    @cached_property
    def _recognizer(self) -> Recognizer:
        return Recognizer(self.folder, self.beam_size)

    @cached_property
    def _store(self) -> Path | str:
        if not self.cached:
            return ":memory:"
        libraries = version("faster-whisper"), version("ctranslate2")
        key = digest(VERSION, libraries, file_digest(self.folder / "model.bin"), self.beam_size)
        return cache_folder("hypotheses") / f"{key}.sqlite"

    def _decode(self, title: str, requests: Sequence[tuple[str, Request]]) -> list[Transcript]:
        with closing(sqlite3.connect(self._store, timeout=60, isolation_level=None)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS heard (key TEXT PRIMARY KEY, text TEXT, looped INTEGER)")
            find = partial(store.execute, "SELECT text, looped FROM heard WHERE key = ?")
            if missing := {key: request for key, request in requests if not find([key]).fetchone()}:
                spoken = {language for _, language in missing.values()}
                if lacking := sorted(spoken - set(self._recognizer.model.supported_languages)):
                    raise UserError(f"The {self.name} model does not have the language {lacking[0]!r}.")
                with progress(f"Decoding {title} ({self.name})", len(missing)) as advance:
                    for key, heard in zip(missing, self._recognizer.transcribe_all(missing.values()), strict=True):
                        store.execute("REPLACE INTO heard VALUES (?, ?, ?)", (key, heard.text, heard.looped))
                        advance("")
            rows = [find([key]).fetchone() for key, _ in requests]
        return [Transcript(text, bool(looped)) for text, looped in rows]
