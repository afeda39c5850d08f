"""Decoding a corpus for scoring: the same mixtures for every model, and a cache for untuned ones."""

from collections.abc import Sequence
from functools import cached_property, partial
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.audio import SAMPLE_RATE, Audio
from ..core.cache import Heard
from ..core.files import digest, file_digest
from ..core.progress import progress
from ..data_prep.clip import Clip
from ..data_prep.corpus import sound_digest
from ..data_prep.listening import pieces
from ..data_prep.noise import Noise
from ..pipeline.recognizer import Recognizer, Request, Transcript

VERSION = 1  # of mixing and decoding; part of the cache key
NOISE_PROBES = 10
PROBE_SECONDS = 5


class _Job(NamedTuple):
    key: str
    request: Request
    file: str = ""  # with the speaker, lets the cache forget it
    speaker: str = ""


def _mixture(clip: Clip, noise: Noise, snr: float | None) -> Audio:
    """The clip, in the stretch of noise that its content picks."""
    audio = clip.read()
    return audio if snr is None else noise.add(audio, snr, np.random.default_rng(int(sound_digest(clip), 16)))


def _probe(noise: Noise, number: int) -> Audio:
    rng = np.random.default_rng(number)
    return noise.draw(PROBE_SECONDS * SAMPLE_RATE, rng) * np.float32(10 ** (rng.uniform(-50, -20) / 20))


class Decoder:
    """One CTranslate2 model. With `cached`, hypotheses are kept by the content of model, audio and noise."""

    def __init__(self, name: str, folder: Path, beam_size: int, noise: Noise, *, cached: bool) -> None:
        self.name, self.folder, self.beam_size, self.noise, self.cached = name, folder, beam_size, noise, cached

    def clips(self, clips: Sequence[Clip], snr: float | None = None) -> list[Transcript]:
        """Each clip, whole. Recordings of many minutes go in pieces, so that memory does not grow with them."""
        parts = [pieces(clip) for clip in clips]
        mixed = None if snr is None else (snr, self.noise.fingerprint)
        jobs = [
            _Job(
                digest(self._identity, sound_digest(piece), mixed, piece.language),
                (partial(_mixture, piece, self.noise, snr), piece.language),
                file_digest(piece.audio),
                piece.speaker,
            )
            for part in parts
            for piece in part
        ]
        splits = {clip.split for clip in clips}
        title = f"{(len(splits) == 1 and splits.pop()) or 'the'} clips" + ("" if snr is None else f" at {snr:g} dB")
        heard = iter(self._decode(title, jobs))
        joined = (list(islice(heard, len(part))) for part in parts)
        return [Transcript(" ".join(t.text for t in ts).strip(), any(t.looped for t in ts)) for ts in joined]

    def noise_alone(self, language: str) -> list[Transcript]:
        jobs = [
            _Job(
                digest(self._identity, self.noise.fingerprint, n, language), (partial(_probe, self.noise, n), language)
            )
            for n in range(NOISE_PROBES)
        ]
        return self._decode("noise alone", jobs)

    @cached_property
    def _recognizer(self) -> Recognizer:
        return Recognizer(self.folder, self.beam_size)

    @cached_property
    def _identity(self) -> str:
        libraries = version("faster-whisper"), version("ctranslate2")
        return digest(VERSION, libraries, file_digest(self.folder / "model.bin"), self.beam_size)

    def _decode(self, title: str, jobs: Sequence[_Job]) -> list[Transcript]:
        with Heard(lasting=self.cached) as cache:
            if missing := list({job.key: job for job in jobs if cache.get(job.key) is None}.values()):
                transcripts = self._recognizer.transcribe_all(job.request for job in missing)
                with progress(f"Decoding {title} ({self.name})", len(missing)) as advance:
                    for job, transcript in zip(missing, transcripts, strict=True):
                        cache.put(job.key, vars(transcript), job.file, job.speaker)
                        advance("")
            return [Transcript(**cache.get(job.key)) for job in jobs]
