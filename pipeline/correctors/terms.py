"""Term mode: which term of the vocabulary was said, if any, and how surely."""

import math
from collections import Counter
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from ..manifest import TermRule
from ..matching import Matcher, words_of
from ..transcript import Segment
from ..vocabulary import names
from .prompt import NO_TERM
from .rescoring import Choose

UNLIKELY = 0.05  # a hypothesis that is less probable is not looked at
ALIKE = 0.5  # the likeness at which a fuzzy match has no confidence
NEARLY = 0.85  # the likeness from which a term wins over a better match that lies inside it
SURE = 0.7  # the probability of a token from which the text is believed: the spotter takes like sounds for terms

Guess = Callable[[str, Matcher], Mapping[str, float]]  # the confidence in each term, for one text


class Choice(NamedTuple):
    term: str | None
    confidence: float


def by_likeness(text: str, matcher: Matcher) -> dict[str, float]:
    if not (matches := matcher.alike(text, ALIKE)):
        return {}
    best, close = matches[0], (match for match in matches if match.likeness >= NEARLY)
    around = (
        m for m in close if m.start <= best.start and best.end <= m.end and m.end - m.start > best.end - best.start
    )
    match = next(around, best)
    return {match.term: (match.likeness - ALIKE) / (1 - ALIKE)}


def by_model(choose: Choose) -> Guess:
    def guess(text: str, matcher: Matcher) -> dict[str, float]:
        terms = names(matcher.terms)
        return dict(zip(terms, choose(text, [*terms, NO_TERM]), strict=False))

    return guess


def plain_term(text: str, matcher: Matcher) -> str | None:
    """The term that the text holds word for word, unless it may be what is left of a longer one."""
    return term if (term := matcher.find(text)) and not matcher.is_inside_another(term) else None


def choose_term(segment: Segment, matcher: Matcher, guess: Guess, rule: TermRule) -> Choice:
    """The likeliest term, however unlikely. With `n_best`, each of Whisper's hypotheses counts by its probability."""
    share = rule.spotter if segment.spotted and math.exp(segment.log_probability) < SURE else 0.0
    confidences: Counter[str] = Counter()
    for text, weight in _weighed(segment).items() if rule.n_best else [(segment.text, 1.0)]:
        found = {term: 1.0} if (term := plain_term(text, matcher)) else guess(text, matcher)
        confidences.update({term: (1 - share) * weight * confidence for term, confidence in found.items()})
    if share:
        confidences.update({term: share * chance for term, chance in _spotted(segment, matcher).items()})
    return next((Choice(*best) for best in confidences.most_common(1)), Choice(None, 0.0))


def _spotted(segment: Segment, matcher: Matcher) -> dict[str, float]:
    """The spotter's probabilities, among none and the terms of the segment's language."""
    own = set(names(matcher.terms))
    scores = {term: log_odds for term, log_odds in segment.spotted if term in own}
    total = np.logaddexp.reduce([0.0, *scores.values()])
    return {term: math.exp(log_odds - total) for term, log_odds in scores.items()}


def _weighed(segment: Segment) -> dict[str, float]:
    """The hypotheses that differ in their words, with their shares of the probability."""
    texts: dict[tuple[str, ...], str] = {}
    odds: dict[str, float] = {}
    for text, log_odds in ((segment.text, 0.0), *segment.alternatives):
        first = texts.setdefault(words_of(text), text)
        odds[first] = odds.get(first, 0.0) + math.exp(log_odds)
    likely = {text: own for text, own in odds.items() if own >= UNLIKELY * max(odds.values())}
    return {text: own / sum(likely.values()) for text, own in likely.items()}
