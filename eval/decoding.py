"""Decoding a corpus for scoring. Every model gets the same noisy mixtures, and hypotheses can be cached."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from importlib.metadata import version
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from ..core.audio import Audio
from ..core.errors import UserError
from ..core.files import digest, file_digest
from ..core.hypothesis_cache import Entry, HypothesisCache
from ..core.window import SAMPLE_RATE
from ..data_prep.align.recognition import pieces
from ..data_prep.augment.noise import Noise
from ..data_prep.clip import Clip, stand_ins_of
from ..data_prep.corpus import audio_digest
from ..data_prep.speakers import speakers_of
from ..pipeline.correctors.plain import Plain
from ..pipeline.manifest import is_ctc_export, weights_file
from ..pipeline.options import DecodingOptions
from ..pipeline.recognizer import ANY, Recognizer
from ..pipeline.scorers.base import Steering
from ..pipeline.spellings import SpottedTerms
from ..pipeline.transcript import Segment, Transcript, Word
from ..pipeline.vocabulary import Term

VERSION = 13  # of mixing and decoding; part of the cache key
DEFAULT_SNRS = (10.0, 0.0)  # decibels, where noise is wanted and the recipe names no level
NOISE_PROBES, PROBE_SECONDS = 10, 5  # stretches of noise alone that test for hallucination, and their length


class _Item(NamedTuple):
    entry: Entry  # whose key is a hash of the audio
    read: Callable[[], Audio]
    language: str


def mix_with_noise(clip: Clip, noise: Noise, snr: float | None, draw: int = 0) -> Audio:
    """Return the clip in a stretch of noise that its content and `draw` select; without an SNR, clean."""
    audio = clip.read()
    return audio if snr is None else noise.add(audio, snr, np.random.default_rng(int(audio_digest(clip), 16) + draw))


@dataclass(frozen=True)
class CorpusDecoder:
    """Decodes clips with one export, and applies no corrector."""

    name: str
    recognizer: Recognizer
    options: DecodingOptions
    noise: Noise = field(default_factory=Noise)
    cached: bool = False  # whether hypotheses are kept for later commands

    @classmethod
    def load(cls, name: str, folder: Path, beam_size: int, noise: Noise | None = None, *, cached: bool = False) -> Self:
        recognizer = Recognizer(folder, beam_size, corrector=Plain.name, denoise=False)
        return cls(name, recognizer, recognizer.options, noise or Noise(), cached)

    def with_options(self, **changes: Any) -> Self:
        """Return a decoder that shares the loaded model, and has other decoding options."""
        return replace(self, options=replace(self.options, **changes))

    def spotting(self, terms: Sequence[Term]) -> Self:
        """Return a decoder that also gives each segment the odds of these terms."""
        return self.with_options(for_terms=True, spotted=SpottedTerms(terms))

    def steered(self, steering: Steering) -> Self:
        """Return a decoder in whose beam search this takes part too."""
        return replace(self, options=self.options.steered(steering))

    def decode(
        self, clips: Sequence[Clip], snr: float | None = None, title: str = "", draw: int = 0
    ) -> list[Transcript]:
        """Return each clip's transcript. A long recording is read in pieces, so memory does not grow with it."""
        parts = [pieces(clip) for clip in clips]
        self.recognizer.add_stand_ins(stand_ins_of(clips))
        mixed = None if snr is None else (snr, self.noise.fingerprint, draw)
        items = []
        for piece in chain(*parts):
            entry = Entry(digest(audio_digest(piece), mixed), file_digest(piece.audio), speakers_of(piece))
            items.append(_Item(entry, partial(mix_with_noise, piece, self.noise, snr, draw), piece.language or ANY))
        splits = {clip.split for clip in clips}
        title = title or f"{(len(splits) == 1 and splits.pop()) or 'the'} clips"
        title += ("" if snr is None else f" at {snr:g} dB") + (", denoised" if self.options.denoiser else "")
        transcripts = iter(self._decode(title, items))
        return [_joined(part, list(islice(transcripts, len(part)))) for part in parts]

    def decode_noise(self, language: str) -> list[Transcript]:
        """Return what the model writes for noise alone, with no VAD to hold it back."""

        def probe(number: int) -> Audio:
            rng = np.random.default_rng(number)
            return self.noise.draw(PROBE_SECONDS * SAMPLE_RATE, rng) * np.float32(10 ** (rng.uniform(-50, -20) / 20))

        entries = (Entry(digest(self.noise.fingerprint, number)) for number in range(NOISE_PROBES))
        items = [_Item(entry, partial(probe, number), language) for number, entry in enumerate(entries)]
        return self.with_options(vad=False)._decode("noise alone", items)

    def _fingerprint(self) -> str:
        """Hash everything besides the audio and its language that a hypothesis depends on."""
        recognizer, libraries = self.recognizer, [*map(version, ("faster-whisper", "ctranslate2", "onnxruntime"))]
        options = {name: getattr(value, "fingerprint", value) for name, value in vars(self.options).items()}
        options["steering"] = [one.fingerprint for one in self.options.steering]
        stand_ins = {} if is_ctc_export(recognizer.folder) else recognizer.whisper.tokens.stand_ins
        model = file_digest(weights_file(recognizer.folder)), recognizer.manifest.languages, stand_ins
        return digest(VERSION, libraries, model, options)

    def _decode(self, title: str, items: Sequence[_Item]) -> list[Transcript]:
        def transcribe(missing: list[int]) -> Iterator[tuple[int, dict[str, Any]]]:
            for language in sorted({items[index].language for index in missing}):
                group = [index for index in missing if items[index].language == language]
                results = self.recognizer.transcribe_all([items[i].read for i in group], language, options=self.options)
                for index, transcript in zip(group, results, strict=True):
                    if isinstance(transcript, UserError):
                        raise transcript
                    yield index, asdict(transcript)

        fingerprint = self._fingerprint()
        entries = [entry._replace(key=digest(fingerprint, entry.key, language)) for entry, _, language in items]
        with HypothesisCache(lasting=self.cached) as cache:
            return [*map(_restored, cache.values(entries, transcribe, f"Decoding {title} ({self.name})"))]


def _restored(stored: dict[str, Any]) -> Transcript:
    def segment(one: dict[str, Any]) -> Segment:
        fields: dict[str, Any] = {name: tuple(map(tuple, one[name])) for name in ("alternatives", "spotted")}
        fields |= {"words": tuple(Word(*word) for word in one["words"]), "slots": {}}
        return Segment(**one | fields)

    return Transcript(stored["text"], stored["language"], tuple(map(segment, stored["segments"])))


def _joined(parts: Sequence[Clip], transcripts: Sequence[Transcript]) -> Transcript:
    shifts = zip((part.start - parts[0].start for part in parts), transcripts, strict=True)
    segments = tuple(replace(s, start=s.start + by, end=s.end + by) for by, one in shifts for s in one.segments)
    return replace(transcripts[0], text=" ".join(one.text for one in transcripts).strip(), segments=segments)
