"""The correctors and the denoiser that an assessment sets beside each model alone, and the time that each takes."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from ..data_prep.clip import Clip
from ..eval.decoding import CorpusDecoder, mix_with_noise
from ..eval.latency import clips_to_time, time_recognizer, timed
from ..eval.scoring import Record, System
from ..eval.untranscribed import split_untranscribed
from ..pipeline.correctors import Corrector
from ..pipeline.denoiser import Denoiser
from ..pipeline.manifest import DENOISER_FILE, Manifest, stage_file
from ..pipeline.vocabulary import Term
from ..recipes.schema import Recipe
from ..train.correctors.selection import find_denoiser

DENOISER = "deepfilternet"


class Stages:
    """Those of the export in `folder`, and those that the recipe asks for."""

    def __init__(self, recipe: Recipe, terms: Sequence[Term], folder: Path) -> None:
        self.folder, self.manifest = folder, Manifest.read(folder)
        self.correction = correction = self.manifest.correction
        if correction and correction.mode == "term" and terms and list(terms) != self.manifest.vocabulary:
            self.correction = correction = None  # it knows other terms
        self.terms = list(terms) or (self.manifest.vocabulary if correction else [])
        self.term_mode = bool(self.terms) and (correction.mode if correction else recipe.corrector.mode) == "term"
        spots = bool(correction and "spotter" in correction.rules)
        self.methods = ["fuzzy"] * self.term_mode + ["spotter"] * spots
        self.methods += [correction.model] if correction and stage_file(folder, correction.file).is_file() else []
        self.correctors = {method: self._corrector(method) for method in ("none", *self.methods)}
        own = folder / DENOISER_FILE if self.manifest.denoiser else find_denoiser(recipe)
        self.denoiser = Denoiser(own, self.manifest.denoiser or recipe.denoiser.limit) if own else None

    def systems(self, decoder: CorpusDecoder, clips: Sequence[Clip], snr: float | None) -> list[System]:
        """The model alone comes first."""
        condition, systems = "clean" if snr is None else f"snr{snr:g}", []
        decoders = {"none": decoder} | ({DENOISER: decoder.behind(self.denoiser)} if self.denoiser else {})
        for denoiser, own in decoders.items():
            heard = own.clips(clips, snr)
            for method, correct in self.correctors.items():
                if method == "spotter" and decoder.folder != self.folder:
                    continue  # it knows only its own encoder
                corrected = [correct(transcript) for transcript in heard]
                texts, apart = zip(*map(split_untranscribed, clips, corrected), strict=True)
                looped = [one.looped for one in heard]
                terms = [one.term for one in corrected] if self.term_mode else None
                system = System(decoder.name, condition, texts, looped, method, denoiser, terms, untranscribed=apart)
                systems.append(system)
        return systems

    def said(self, clips: Sequence[Clip]) -> list[str | None]:
        """Each clip's true term."""
        return [self.correctors["none"].matchers[clip.language].find(clip.text) for clip in clips]

    def describe(self, decoders: Mapping[str, CorpusDecoder], clips: Sequence[Clip], snr: float | None) -> Record:
        """For results.json: what `transcribe` uses, and the mean seconds of each stage for one clip at a time."""
        if not (self.methods or self.denoiser):
            return {}
        times = [self._time(decoder, clips_to_time(clips), snr) for decoder in decoders.values()]
        corrector = (self.manifest.corrector if self.correction else None) or "none"
        served = {"model": list(decoders)[-1], "corrector": corrector}
        return {"served": served | {"denoiser": DENOISER if self.manifest.denoiser else "none"}, "stage_seconds": times}

    def _corrector(self, method: str) -> Corrector:
        return Corrector(self.folder, self.terms, self.correction, method)

    def _time(self, decoder: CorpusDecoder, clips: Sequence[Clip], snr: float | None) -> Record:
        audios = [mix_with_noise(clip, decoder.noise, snr) for clip in clips]
        seconds, heard = time_recognizer(decoder.recognizer, clips, audios)
        record = {"model": decoder.name, "clips": len(clips), "recognizer": seconds}
        if self.denoiser:
            record[DENOISER] = timed([partial(self.denoiser, audio) for audio in audios])[0]
        for method in (method for method in self.methods if method != "spotter"):  # which is part of the recognizer
            correct = self._corrector(method)  # a new one, which remembers no answer
            record[method] = timed([partial(correct, transcript) for transcript in heard])[0]
        return record
