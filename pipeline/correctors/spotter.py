"""Fuzzy matching, interpolated with the keyword spotter where Whisper is unsure of its text."""

import math
from collections import Counter

import numpy as np

from ..transcript import Segment
from ..vocabulary import names
from .base import TermRule
from .fuzzy import Fuzzy

# From this mean probability of a token, the text alone decides, as the spotter takes similar sounds for terms.
TRUSTED_PROBABILITY = 0.7


class Spotter(Fuzzy):
    name, modes, file, reads_encoder = "spotter", ("term",), "spotter.npz", True

    def confidences(self, segment: Segment, rule: TermRule) -> Counter[str]:
        by_text, votes = super().confidences(segment, rule), Counter[str]()
        if not segment.spotted or math.exp(segment.log_probability) >= TRUSTED_PROBABILITY:
            return by_text
        candidates = set(names(self.matchers[segment.language].terms))
        log_odds = {term: score for term, score in segment.spotted if term in candidates}
        total = np.logaddexp.reduce([0.0, *log_odds.values()])  # 0 stands for no term
        votes.update({term: (1 - rule.spotter) * confidence for term, confidence in by_text.items()})
        votes.update({term: rule.spotter * math.exp(score - total) for term, score in log_odds.items()})
        return votes
