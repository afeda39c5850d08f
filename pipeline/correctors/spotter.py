"""Keyword spotting: the term that Whisper's decoder finds likeliest, whether or not its best text holds it."""

import math
from collections import Counter
from typing import ClassVar

from ..transcript import Segment
from .base import TermRule
from .terms import TermCorrector

# Log-odds are divided by the first of these, as Whisper is too sure of itself, and then shifted by the second.
TEMPERATURE, SHIFT = 2.0, 2.0
CERTAIN = 0.95


def confidence_of(log_odds: float) -> float:
    return 1 / (1 + math.exp(-log_odds / TEMPERATURE - SHIFT))


class Spotter(TermCorrector):
    name, reads_scores = "spotter", True
    modes: ClassVar[tuple[str, ...]] = ("term", "none")  # it needs no training, so it serves any model
    default_rule = TermRule(threshold=0.85)

    def confidences(self, segment: Segment, rule: TermRule) -> Counter[str]:
        votes = Counter({term: confidence_of(log_odds) for term, log_odds in segment.spotted})
        # Of several terms that were surely said, matching chooses.
        written = self.matchers[segment.language].find(segment.text) or ""
        return Counter({written: votes[written]}) if votes[written] >= CERTAIN else votes
