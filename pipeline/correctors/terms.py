"""Term mode: which term of the vocabulary was said, if any, and with what confidence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, NamedTuple

from ..matching import Matcher, words_of
from ..n_best import posteriors
from ..transcript import Segment, Transcript
from ..vocabulary import Term
from .base import Corrector, CorrectorConfig, TermRule


class Choice(NamedTuple):
    term: str | None
    confidence: float


NO_CHOICE = Choice(None, 0.0)


class TermCorrector(Corrector):
    """Takes a term that stands in the text word for word, and otherwise asks `guess`."""

    modes: ClassVar[tuple[str, ...]] = ("term",)
    default_rule: ClassVar[TermRule] = TermRule()  # where validation has set none

    @classmethod
    def is_available(cls, folder: Path, terms: Sequence[Term], config: CorrectorConfig) -> bool:
        return bool(terms) and super().is_available(folder, terms, config)

    def __call__(self, transcript: Transcript) -> Transcript:
        rule = self.config.rules.get(self.name, self.default_rule)
        (term, confidence), choices = self.choose(transcript, rule)
        terms = [choice.term if choice.confidence >= rule.threshold else None for choice in choices]
        segments = tuple(replace(one, term=term) for one, term in zip(transcript.segments, terms, strict=True))
        if confidence < rule.threshold:
            term, confidence = None, 1 - confidence
        return replace(transcript, segments=segments, term=term, confidence=min(confidence, 1.0))

    def guess(self, text: str, matcher: Matcher) -> Mapping[str, float]:
        """Return the confidence in each term, for a text that holds none word for word."""
        return {}

    def confidences(self, segment: Segment, rule: TermRule) -> Counter[str]:
        """Return the confidence in each term, summed over the hypotheses that vote."""
        matcher, votes = self.matchers[segment.language], Counter[str]()
        for text, weight in posteriors(segment).items() if rule.n_best else [(segment.text, 1.0)]:
            found = {term: 1.0} if (term := exact_term(text, matcher)) else self.guess(text, matcher)
            votes.update({term: weight * confidence for term, confidence in found.items()})
        return votes

    def choose(self, transcript: Transcript, rule: TermRule) -> tuple[Choice, list[Choice]]:
        """Return the likeliest term of the transcript, and of each segment, before any threshold is applied."""
        rankings = (self.confidences(segment, rule).most_common(1) for segment in transcript.segments)
        choices = [Choice(*ranking[0]) if ranking else NO_CHOICE for ranking in rankings]
        # A tie goes to the term with the most words, and then to the first.
        best = max(choices, key=lambda c: (round(c.confidence, 3), len(words_of(c.term or ""))), default=NO_CHOICE)
        return best, choices


def exact_term(text: str, matcher: Matcher) -> str | None:
    """Return the term that the text holds word for word, unless it could be the remains of a longer term."""
    return term if (term := matcher.find(text)) and not matcher.is_inside_another(term) else None
