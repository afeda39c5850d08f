"""The stage after the recognizer: it names a transcript's term, or repairs its text."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from ...core.errors import UserError
from ..manifest import CORRECTOR_FILE, NGRAM_FILE, SPOTTER_FILE, CorrectorConfig, TermRule, stage_file
from ..matching import Matchers, words_of
from ..transcript import Segment, Transcript
from ..vocabulary import Term
from .ngram_model import NgramModel
from .rescoring import Candidate, Judge, best_candidate, find_candidates, judge_by, rewritten
from .terms import Choice, Guess, by_likeness, by_model, choose_term

METHODS = ("none", "fuzzy", "spotter", "gguf", "ngram")


class Corrector:
    """With the method `none`, a term must stand in the text word for word."""

    def __init__(
        self, folder: Path, terms: Sequence[Term], settings: CorrectorConfig | None, method: str, device: str = "auto"
    ) -> None:
        self.settings, self.method, self.matchers = settings or CorrectorConfig(), method, Matchers(terms)
        self._guess: Guess = by_likeness
        self._plain_confidence = 1.0 if settings and settings.mode == "term" else None
        if method == "fuzzy" and (not terms or self.settings.mode != "term"):
            raise UserError("The fuzzy corrector names terms. It needs a vocabulary, and a model in term mode.")
        if method == "spotter" and not (settings and (folder / SPOTTER_FILE).is_file()):
            raise UserError("This model has no spotter for this vocabulary. Training in term mode makes one.")
        if method == "ngram":
            if self.settings.mode != "ngram":
                raise UserError("This model has no n-gram model. `whisper-adapt corrector` makes one.")
            ngrams = NgramModel(_model_file(folder, NGRAM_FILE))
            self._judge: Judge = lambda _, texts: [*map(ngrams, texts)]
        if method == "gguf":
            if settings is None or settings.mode == "ngram":
                raise UserError(
                    "This model has no GGUF corrector for this vocabulary. `whisper-adapt corrector` makes one."
                )
            from .language_model import LanguageModel

            model = LanguageModel(_model_file(folder, CORRECTOR_FILE), settings.instruction, device)
            remembered = lru_cache(maxsize=4096)(model.choose)

            def choose(heard: str, answers: Sequence[str]) -> Sequence[float]:
                return remembered(heard, tuple(answers))

            self._guess, self._judge = by_model(choose), judge_by(choose)

    def __call__(self, transcript: Transcript) -> Transcript:
        if self.method != "none" and self.settings.mode == "term":
            return self._with_terms(transcript)
        if self.method != "none":
            transcript = self._repaired(transcript)
        if not self.matchers.terms:
            return transcript
        segments = tuple(replace(one, term=self.matchers[one.language].find(one.text)) for one in transcript.segments)
        term = self.matchers[transcript.language or ""].find(transcript.text)
        return replace(transcript, segments=segments, term=term, confidence=self._plain_confidence)

    def choice(self, segment: Segment, rule: TermRule) -> Choice:
        return choose_term(segment, self.matchers[segment.language], self._guess, rule)

    def candidates(self, segment: Segment) -> list[Candidate]:
        return find_candidates(segment, self.matchers[segment.language], self._judge)

    def _with_terms(self, transcript: Transcript) -> Transcript:
        rule = self.settings.rule(self.method)
        choices = [self.choice(segment, rule) for segment in transcript.segments]
        terms = [term if confidence >= rule.threshold else None for term, confidence in choices]
        segments = tuple(replace(one, term=term) for one, term in zip(transcript.segments, terms, strict=True))
        term, confidence = surest(choices)
        if confidence < rule.threshold:
            term, confidence = None, 1 - confidence
        return replace(transcript, segments=segments, term=term, confidence=min(confidence, 1.0))

    def _repaired(self, transcript: Transcript) -> Transcript:
        settings, text, place, segments = self.settings, transcript.text, 0, []
        for segment in transcript.segments:
            better = best_candidate(self.candidates(segment), settings.weight, settings.margin, settings.bonus)
            place = text.index(segment.text, place)
            text, place = text[:place] + better + text[place + len(segment.text) :], place + len(better)
            segments.append(rewritten(segment, better))
        return replace(transcript, text=text, segments=tuple(segments))


def _model_file(folder: Path, name: str) -> Path:
    if not (file := stage_file(folder, name)).is_file():
        raise UserError(f"{folder} has no {name}. If validation did not choose it, it is in its run's private folder.")
    return file


def surest(choices: Sequence[Choice]) -> Choice:
    """Of equally sure terms, the one with the most words, and then the first."""
    return max(choices, key=lambda c: (round(c.confidence, 3), len(words_of(c.term or ""))), default=Choice(None, 0.0))
