"""Keyword spotting: the term that Whisper's decoder finds likeliest, whether or not its best text holds it."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import ClassVar

from ..matching import Matcher
from ..transcript import Segment
from .base import CorrectorConfig, TermRule
from .terms import TermCorrector

# Log-odds are divided by the first of these, as Whisper is too sure of itself, and then shifted by the second.
TEMPERATURE, SHIFT = 2.0, 2.0
CERTAIN = 0.95


class Spotter(TermCorrector):
    name, reads_scores = "spotter", True
    modes: ClassVar[tuple[str, ...]] = ("term", "none")  # it needs no training, so it serves any model
    default_rule = TermRule(threshold=0.85)

    def confidences(self, segment: Segment, rule: TermRule) -> Counter[str]:
        return votes_of(calibrated_odds(segment, self.config), segment.text, self.matchers[segment.language])


def calibrated_odds(segment: Segment, config: CorrectorConfig) -> dict[str, float]:
    """Return the log-odds that each spotted term was said."""
    tempered = ((term, log_odds / TEMPERATURE + SHIFT) for term, log_odds in segment.spotted)
    return {term: config.scale * log_odds + config.offsets.get(term, 0) for term, log_odds in tempered}


def votes_of(log_odds: Mapping[str, float], text: str, matcher: Matcher) -> Counter[str]:
    """Return the confidence in each term. Of several that were surely said, matching chooses."""
    votes = Counter({term: 1 / (1 + math.exp(-own)) for term, own in log_odds.items()})
    written = matcher.find(text) or ""
    return Counter({written: votes[written]}) if votes[written] >= CERTAIN else votes
