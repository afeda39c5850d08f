"""A GGUF language model as a corrector. It only chooses among terms or hypotheses, and never writes text."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from ..matching import Matcher
from ..vocabulary import names
from .base import Corrector
from .language_model import LanguageModel
from .prompt import NO_TERM
from .rescoring import Rescorer
from .terms import TermCorrector

MIN_PROBABILITY = 1e-9  # keeps a logarithm finite


class Gguf(Corrector):
    name, file = "gguf", "corrector.gguf"

    def load(self, file: Path, device: str) -> None:
        self.probabilities = lru_cache(maxsize=4096)(LanguageModel(file, self.config.instruction, device).choose)


class GgufTerms(Gguf, TermCorrector):
    def guess(self, text: str, matcher: Matcher) -> dict[str, float]:
        terms = names(matcher.terms)
        return dict(zip(terms, self.probabilities(text, (*terms, NO_TERM)), strict=False))


class GgufRescorer(Gguf, Rescorer):
    modes = ("transcript",)

    def log_probabilities(self, hypothesis: str, texts: Sequence[str]) -> list[float]:
        return [math.log(max(p, MIN_PROBABILITY)) for p in self.probabilities(hypothesis, tuple(texts))]
