"""A GGUF language model as a corrector. It only judges terms or hypotheses, and never writes text."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import regex

from ..matching import Matcher
from ..transcript import Segment
from ..vocabulary import names
from .base import Corrector, TermRule
from .language_model import LanguageModel
from .prompt import NO_TERM
from .rescoring import Rescorer
from .spotter import calibrated_odds, votes_of
from .terms import TermCorrector
from .verification import NO, YES, questions_about

MIN_PROBABILITY = 1e-9  # keeps a logarithm finite
_WORD = regex.compile(r"\w+(?:['.:-]\w+)*")


def as_spoken(text: str) -> str:
    """Return the text without capitals or punctuation, which transcripts and hypotheses seldom agree on."""
    return " ".join(_WORD.findall(text.lower().replace("’", "'")))


class Gguf(Corrector):
    name, file = "gguf", "corrector.gguf"

    def load(self, file: Path, device: str) -> None:
        self.model = LanguageModel(file, self.config.instruction, device, scores_sentences=self.config.task == "score")
        self.probabilities = lru_cache(maxsize=4096)(self.model.choose)
        self.reads_scores = self.config.task == "verify"

    def log_choices(self, question: str, answers: Sequence[str]) -> list[float]:
        return [math.log(max(p, MIN_PROBABILITY)) for p in self.probabilities(question, tuple(answers))]


class GgufTerms(Gguf, TermCorrector):
    """Adds the model's log-odds to the spotter's. A model that was not trained for that reads the text alone."""

    def confidences(self, segment: Segment, rule: TermRule) -> Counter[str]:
        if not self.reads_scores:
            return super().confidences(segment, rule)
        odds = calibrated_odds(segment, self.config)
        for term, question in questions_about(segment.text, odds).items():
            yes, no = self.log_choices(question, (YES, NO))
            odds[term] += yes - no
        return votes_of(odds, segment.text, self.matchers[segment.language])

    def guess(self, text: str, matcher: Matcher) -> dict[str, float]:
        terms = names(matcher.terms)
        return dict(zip(terms, self.probabilities(text, (*terms, NO_TERM)), strict=False))


class GgufRescorer(Gguf, Rescorer):
    modes = ("transcript",)

    def log_probabilities(self, hypothesis: str, texts: Sequence[str]) -> list[float]:
        if self.config.task == "correct":
            return self.log_choices(hypothesis, texts)
        return self.model.score([*map(as_spoken, texts)]) if len(texts) > 1 else [0.0]
