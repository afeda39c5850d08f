"""Fuzzy matching: the term whose letters are most like some run of words in the text."""

from typing import ClassVar

from ..matching import Matcher
from .terms import TermCorrector

MIN_SIMILARITY = 0.5  # a match of this similarity has a confidence of 0
NEAR_SIMILARITY = 0.85  # from here, a term wins over a better match that lies inside it


class Fuzzy(TermCorrector):
    name = "fuzzy"
    modes: ClassVar[tuple[str, ...]] = ("term", "none")  # it needs no training, so it serves any model

    def guess(self, text: str, matcher: Matcher) -> dict[str, float]:
        if not (matches := matcher.similar(text, MIN_SIMILARITY)):
            return {}
        best, near = matches[0], (match for match in matches if match.similarity >= NEAR_SIMILARITY)
        around = (match for match in near if match.start <= best.start and best.end <= match.end)
        match = next((match for match in around if match.end - match.start > best.end - best.start), best)
        return {match.term: (match.similarity - MIN_SIMILARITY) / (1 - MIN_SIMILARITY)}
