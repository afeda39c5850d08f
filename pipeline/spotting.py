"""Giving a window's segments the odds of each term, from a search of the window for the terms alone."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

from ..core.tokens import Tokens
from ..core.window import MAX_LABEL_TOKENS
from .backends.base import Backend, States
from .matching import words_of
from .scorers.words import rarity
from .spellings import SpottedTerms
from .transcript import Segment

KEPT = 4  # terms for each segment
# A listed term is likelier than Whisper's language model takes it to be, the more so the rarer it is in ordinary text.
RARITY_WEIGHT = 0.3
LEAST_PROBABILITY, MOST_PROBABILITY = 1e-9, 0.999


def with_spotted(segments: Sequence[Segment], terms: SpottedTerms, backend: Backend, states: States) -> list[Segment]:
    """`states` are those of the segments' window alone."""
    tokens, language = backend.tokens, segments[0].language
    written = [[t for t in tokens.encode(one.text.strip()) if t < tokens.special.eot] for one in segments]
    text, ends = [token for own in written for token in own][:MAX_LABEL_TOKENS], [*accumulate(map(len, written))][:-1]
    found = backend.spot(states, tokens.prefix(language, timed=False), text, terms.spellings(tokens, language))
    probabilities = [Counter[str]() for _ in segments]
    for (term, place), probability in found.items():
        probabilities[bisect_right(ends, place)].update({term: probability})
    return [replace(one, spotted=_ranked(own, tokens)) for one, own in zip(segments, probabilities, strict=True)]


def _ranked(probabilities: Mapping[str, float], tokens: Tokens) -> tuple[tuple[str, float], ...]:
    """Return the likeliest terms with their log-odds. "crack" does not count where it is in "hairline crack"."""
    spaced, odds = {term: f" {' '.join(words_of(term))} " for term in probabilities}, {}
    for term, total in probabilities.items():
        longer = (probabilities[other] for other in spaced if spaced[term] in spaced[other] != spaced[term])
        own = min(max(total - sum(longer), LEAST_PROBABILITY), MOST_PROBABILITY)
        odds[term] = math.log(own / (1 - own)) + RARITY_WEIGHT * rarity(term.lower(), tokens)
    return tuple(sorted(odds.items(), key=lambda item: -item[1])[:KEPT])
