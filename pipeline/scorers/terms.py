"""Boosting a vocabulary's terms through a trie. A term gains more the rarer it is, and the shorter the list."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from ...core.files import digest
from ..ngrams.lookahead import places
from ..vocabulary import Term, spoken_in
from .base import Scorer, Symbols
from .words import CACHE_SIZE, WordScorer, plain_words

LIST_NATS = 1.5  # the surprisal at a term, beyond that at choosing it from the list
MAX_GAIN = 5.0  # nats
CROWDED_NATS = 12.5  # less the log of a list's length, it bounds the gain too: a long list has a term for any sound

# The terms that have begun, and those that were said. Each is a phrase: plain words with a space after each.
Memory = tuple[tuple[str, ...], frozenset[str]]


@dataclass(frozen=True)
class TermList:
    terms: Sequence[Term]
    weight: float = 1.0
    _scorers: dict[tuple[Symbols, str], Scorer] = field(default_factory=dict, init=False, compare=False)

    @property
    def fingerprint(self) -> str:
        return digest("terms", self.terms, self.weight)

    def scorer(self, tokens: Symbols, language: str) -> Scorer:
        if (key := (tokens, language)) not in self._scorers:
            spellings = (spelling for term in spoken_in(self.terms, language) for spelling in term.spellings)
            self._scorers[key] = TermScorer(spellings, tokens, self.weight)
        return self._scorers[key]


class TermScorer(WordScorer):
    """The trie is a sorted list, in which the phrases below a node are neighbours.

    A term gains once in a window, or it would pay to say it again and again.
    """

    def __init__(self, spellings: Iterable[str], tokens: Symbols, weight: float) -> None:
        self._phrases = {" ".join(words) + " " for words in map(plain_words, spellings) if words}
        self._sorted = sorted(self._phrases)
        self._most = min(MAX_GAIN, CROWDED_NATS - math.log(1 + len(self._phrases)))
        super().__init__(tokens, ((), frozenset()), weight, self._most)
        self._gain = lru_cache(CACHE_SIZE)(self._gain)  # type: ignore[method-assign]

    def read(self, memory: Memory, word: str) -> tuple[float, Memory]:
        begun, said = memory
        phrases = [f"{start}{word} " for start in (*begun, "")]
        complete = self._phrases.intersection(phrases) - said
        going_on = tuple(phrase for phrase in phrases if self._count(phrase) > (phrase in self._phrases))
        return max(map(self._gain, complete), default=0.0), (going_on, said | complete if complete else said)

    def foresee(self, memory: Memory, letters: str) -> float:
        begun, said = memory
        starts = (start + letters for start in (*begun, ""))
        return max((self._gain(start) for start in starts if start and f"{start} " not in said), default=0.0)

    def _count(self, start: str) -> int:
        first, stop = places(self._sorted, start, whole=False)
        return stop - first

    def _gain(self, start: str) -> float:
        """Return the log of how much likelier the list makes the phrases that start so."""
        if not (count := self._count(start)):
            return 0.0
        odds = self.rarity(start.strip()) + math.log(count / len(self._sorted)) - LIST_NATS
        return min(math.log1p(math.exp(min(odds, self._most))), self._most)
