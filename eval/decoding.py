"""Decoding a corpus for scoring: the same mixtures for every model, and a cache for untuned ones."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from importlib.metadata import version
from itertools import groupby, islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ..core.audio import Audio
from ..core.errors import UserError
from ..core.files import digest, file_digest
from ..core.hypothesis_cache import HypothesisCache
from ..core.progress import progress
from ..core.window import SAMPLE_RATE
from ..data_prep.align.recognition import pieces
from ..data_prep.augment.noise import Noise
from ..data_prep.clip import Clip
from ..data_prep.corpus import audio_digest
from ..data_prep.speakers import speakers_of
from ..pipeline.denoiser import Denoiser
from ..pipeline.keyword_spotter import KeywordSpotter
from ..pipeline.manifest import SPOTTER_FILE, Manifest
from ..pipeline.recognizer import ANY, Recognizer
from ..pipeline.transcript import Segment, Transcript

VERSION = 6  # of mixing and decoding; part of the cache key
DEFAULT_SNRS = (10.0, 0.0)  # where noise is wanted, and the recipe names no level
NOISE_PROBES = 10
PROBE_SECONDS = 5


class _Job(NamedTuple):
    key: str
    read: Callable[[], Audio]
    language: str
    file: str = ""  # with the speakers, lets the cache forget it
    speakers: frozenset[str] = frozenset()


def mix_with_noise(clip: Clip, noise: Noise, snr: float | None, draw: int = 0) -> Audio:
    """The clip, in a stretch of noise that its content and `draw` pick."""
    audio = clip.read()
    return audio if snr is None else noise.add(audio, snr, np.random.default_rng(int(audio_digest(clip), 16) + draw))


def _probe(noise: Noise, number: int) -> Audio:
    rng = np.random.default_rng(number)
    return noise.draw(PROBE_SECONDS * SAMPLE_RATE, rng) * np.float32(10 ** (rng.uniform(-50, -20) / 20))


class CorpusDecoder:
    """One CTranslate2 model, with no corrector. With `cached`, hypotheses are kept by all that they depend on."""

    def __init__(self, name: str, folder: Path, beam_size: int, noise: Noise, *, cached: bool) -> None:
        self.name, self.folder, self.beam_size, self.noise, self.cached = name, folder, beam_size, noise, cached
        self._denoiser: Denoiser | None = None

    def behind(self, denoiser: Denoiser | None) -> Self:
        """The same model, hearing what the denoiser leaves."""
        other = copy.copy(self)
        other._denoiser = denoiser
        return other

    def clips(
        self, clips: Sequence[Clip], snr: float | None = None, title: str = "", draw: int = 0
    ) -> list[Transcript]:
        """Each clip, whole. Recordings of many minutes go in pieces, so that memory does not grow with them."""
        parts, tokens = [pieces(clip) for clip in clips], self.recognizer.tokens
        tokens.adopt(clips)
        mixed = None if snr is None else (snr, self.noise.fingerprint, draw)
        denoised = self._denoiser and self._denoiser.fingerprint
        jobs = [
            _Job(
                digest(self._identity, audio_digest(piece), mixed, denoised, piece.language, tokens.stand_ins),
                partial(mix_with_noise, piece, self.noise, snr, draw),
                piece.language or ANY,
                file_digest(piece.audio),
                speakers_of(piece),
            )
            for part in parts
            for piece in part
        ]
        splits = {clip.split for clip in clips}
        title = title or f"{(len(splits) == 1 and splits.pop()) or 'the'} clips"
        title += ("" if snr is None else f" at {snr:g} dB") + (", denoised" if denoised else "")
        heard = iter(self._decode(title, jobs))
        return [_joined(part, list(islice(heard, len(part)))) for part in parts]

    def noise_alone(self, language: str) -> list[Transcript]:
        """What the model itself writes, with no VAD."""
        key = self._identity, self.noise.fingerprint, language, self.recognizer.tokens.token_of(language)
        jobs = [_Job(digest(key, n), partial(_probe, self.noise, n), language) for n in range(NOISE_PROBES)]
        return self._decode("noise alone", jobs, vad=False)

    @cached_property
    def recognizer(self) -> Recognizer:
        """It runs any spotter, so that each corrector can be tried on the same transcripts."""
        recognizer = Recognizer(self.folder, self.beam_size, corrector="none", denoise=False)
        recognizer.spot = KeywordSpotter(file) if (file := self.folder / SPOTTER_FILE).is_file() else None
        return recognizer

    @cached_property
    def _identity(self) -> str:
        libraries = version("faster-whisper"), version("ctranslate2")
        manifest = Manifest.read(self.folder)
        fitted, prompt = (
            manifest.fitted_seconds and (manifest.fitted_seconds, manifest.languages),
            manifest.prompted and manifest.vocabulary,
        )
        files = [file_digest(file) for name in ("model.bin", SPOTTER_FILE) if (file := self.folder / name).is_file()]
        model = files, fitted, prompt
        return digest(VERSION, libraries, model, self.beam_size)

    def _decode(self, title: str, jobs: Sequence[_Job], *, vad: bool = True) -> list[Transcript]:
        with HypothesisCache(lasting=self.cached) as cache:
            found = {job.key: cache.get(job.key) for job in jobs}
            missing = list({job.key: job for job in jobs if found[job.key] is None}.values())
            with progress(f"Decoding {title} ({self.name})", len(missing), quiet=not missing) as advance:
                for language, group in groupby(sorted(missing, key=lambda job: job.language), lambda job: job.language):
                    recognizer, alike = copy.copy(self.recognizer), list(group)  # the copy shares the loaded model
                    recognizer.vad, recognizer.denoise = vad, self._denoiser
                    transcripts = recognizer.transcribe_all([job.read for job in alike], language)
                    for job, transcript in zip(alike, transcripts, strict=True):
                        if isinstance(transcript, UserError):
                            raise transcript
                        found[job.key] = asdict(transcript)
                        cache.put(job.key, found[job.key], job.file, job.speakers)
                        advance("")
            return [_restored(found[job.key]) for job in jobs]


def _restored(stored: dict[str, Any]) -> Transcript:
    segments = (
        Segment(**one | {"words": ()} | {name: tuple(map(tuple, one[name])) for name in ("alternatives", "spotted")})
        for one in stored["segments"]
    )
    return Transcript(stored["text"], stored["language"], tuple(segments))


def _joined(parts: Sequence[Clip], heard: Sequence[Transcript]) -> Transcript:
    segments = tuple(
        replace(segment, start=segment.start + shift, end=segment.end + shift)
        for shift, transcript in zip((part.start - parts[0].start for part in parts), heard, strict=True)
        for segment in transcript.segments
    )
    return replace(heard[0], text=" ".join(transcript.text for transcript in heard).strip(), segments=segments)
