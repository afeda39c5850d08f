"""The systems that an evaluation scores: each model alone, with each corrector, and behind the denoiser."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ..data_prep.clip import Clip
from ..eval.decoding import CorpusDecoder
from ..eval.latency import clips_to_time, time_decoder, timed
from ..eval.schema import CLEAN, Record, Results
from ..eval.scoring import System
from ..eval.untranscribed import split_untranscribed
from ..pipeline.correctors import available_methods
from ..pipeline.correctors.base import NO_CORRECTION
from ..pipeline.correctors.plain import Plain
from ..pipeline.denoiser import Denoiser
from ..pipeline.manifest import DENOISER_FILE, Manifest
from ..pipeline.matching import Matchers
from ..pipeline.vocabulary import Term
from ..recipes.schema import Recipe
from ..train.correctors.selection import find_denoiser

DENOISER = "deepfilternet"  # its name in results.json


class Stages:
    """The correctors and the denoiser of the export in `folder`, and those that the recipe asks for."""

    def __init__(self, recipe: Recipe, terms: Sequence[Term], folder: Path) -> None:
        self.folder, self.manifest = folder, Manifest.read(folder)
        self.config = self.manifest.correction_for(terms or self.manifest.vocabulary)
        is_paired = self.config != NO_CORRECTION
        self.terms = terms or (self.manifest.vocabulary if is_paired else [])
        self.term_mode = bool(self.terms) and (self.config.mode if is_paired else recipe.corrector.mode) == "term"
        available = available_methods(folder, self.terms, self.config).values()
        methods = available if is_paired or self.term_mode else [Plain]
        self.correctors = [method(folder, self.terms, self.config) for method in methods]
        self.is_spotted = any(one.reads_scores for one in self.correctors)
        archive = folder / DENOISER_FILE if self.manifest.denoiser else find_denoiser(recipe)
        self.denoiser = Denoiser(archive, self.manifest.denoiser or recipe.denoiser.limit) if archive else None

    def systems(self, clips: Sequence[Clip], decoder: CorpusDecoder, snr: float | None) -> Iterator[System]:
        """Yield one model's systems in one condition, the model alone first."""
        condition = CLEAN if snr is None else f"snr{snr:g}"
        decoder = decoder.spotting(self.terms) if self.is_spotted else decoder
        decoders = {"none": decoder}
        decoders |= {DENOISER: decoder.with_options(denoiser=self.denoiser)} if self.denoiser else {}
        for denoiser, own in decoders.items():
            unsteered = own.decode(clips, snr)
            for correct in self.correctors:
                transcripts = own.steered(correct.steering).decode(clips, snr) if correct.steering else unsteered
                looped = [transcript.looped for transcript in transcripts]
                corrected = [correct(transcript) for transcript in transcripts]
                texts, apart = zip(*map(split_untranscribed, clips, corrected, strict=True), strict=True)
                terms = [transcript.term for transcript in corrected] if self.term_mode else None
                yield System(decoder.name, condition, texts, looped, correct.name, denoiser, terms, untranscribed=apart)

    def reference_terms(self, clips: Sequence[Clip]) -> list[str | None]:
        """In term mode, return the term in each clip's transcript."""
        matchers = Matchers(self.terms)
        return [matchers[clip.language].find(clip.text) for clip in clips] if self.term_mode else []

    def describe(self, decoders: Sequence[CorpusDecoder], clips: Sequence[Clip], snr: float | None) -> Results:
        """Return which system `transcribe` uses and each stage's latency, if there is more than one system."""
        if len(self.correctors) == 1 and not self.denoiser:
            return {}
        corrector = Plain.name if self.config == NO_CORRECTION else self.manifest.corrector
        denoiser = DENOISER if self.manifest.denoiser else "none"
        served = {"model": decoders[-1].name, "corrector": corrector, "denoiser": denoiser}
        return {"served": served, "stage_seconds": [self._time(one, clips_to_time(clips), snr) for one in decoders]}

    def _time(self, decoder: CorpusDecoder, clips: Sequence[Clip], snr: float | None) -> Record:
        decoder = decoder.with_options(for_terms=self.is_spotted)
        seconds, transcripts = time_decoder(decoder, clips, snr)
        spotting = seconds
        if self.is_spotted:
            spotting, transcripts = time_decoder(decoder.spotting(self.terms), clips, snr)
        record = {"model": decoder.name, "clips": len(clips), "recognizer": seconds}
        if self.denoiser:
            record[DENOISER] = timed(self.denoiser, [clip.read() for clip in clips])[0]
        for corrector in self.correctors[1:]:
            if corrector.steering:
                steered, _ = time_decoder(decoder.steered(corrector.steering), clips, snr)
                record[corrector.name] = max(steered - seconds, 0)
            else:
                uncached = type(corrector)(self.folder, self.terms, self.config)
                searched = max(spotting - seconds, 0) if corrector.reads_scores else 0
                record[corrector.name] = searched + timed(uncached, transcripts)[0]
        return record
