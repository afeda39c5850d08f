"""A segment's N-best list as probabilities."""

import math

from .matching import words_of
from .transcript import Segment

MIN_ODDS = 0.05


def posteriors(segment: Segment, least_odds: float = MIN_ODDS) -> dict[str, float]:
    """Return each hypothesis's share of the list's probability. Those with the same words count as one.

    A hypothesis with lower odds against the likeliest than `least_odds` is left out.
    """
    texts: dict[tuple[str, ...], str] = {}
    odds: dict[str, float] = {}
    for text, log_odds in ((segment.text, 0.0), *segment.alternatives):
        first = texts.setdefault(words_of(text), text)
        odds[first] = odds.get(first, 0.0) + math.exp(log_odds)
    likely = {text: own for text, own in odds.items() if own >= least_odds * max(odds.values())}
    return {text: own / sum(likely.values()) for text, own in likely.items()}
