"""The language model of a CTC search: n-grams of words, mixed with n-grams of letters that can spell any other word."""

import math
from functools import lru_cache

from ...core.alphabet import Alphabet
from ..ngrams.kneser_ney import estimate_ngrams
from ..ngrams.lookahead import Context, Lookahead
from ..ngrams.tables import END, START, UNKNOWN
from .words import CACHE_SIZE, WordScorer

SPELLING_ORDER, SPELT_WORDS = 5, 20_000  # the model of letters learns from at most so many distinct words
NEW_WORDS = 0.3  # the share of probability that goes to the model of letters
UNSEEN_LETTER = 1e-3  # the probability of a letter that the text lacks
LETTER_BONUS = 1.0  # nats. Without it, the search would shorten each word that it must spell out


class OpenVocabularyScorer(WordScorer):
    """A word gains its log-probability and the `bonus`. Unlike Whisper, a CTC model has no prior to discount."""

    def __init__(self, model: Lookahead, alphabet: Alphabet, weight: float, bonus: float) -> None:
        super().__init__(alphabet, model.start, weight, math.inf)
        words = [word for word in model.vocabulary if word not in (START, END, UNKNOWN)]
        sample = words[:: math.ceil(len(words) / SPELT_WORDS)]
        self._model, self._bonus, self._letters = model, bonus, Lookahead(estimate_ngrams(sample, SPELLING_ORDER))
        self._spelt = lru_cache(CACHE_SIZE)(self._spelt)  # type: ignore[method-assign]
        self._gain = lru_cache(CACHE_SIZE)(self._gain)  # type: ignore[method-assign]

    def read(self, memory: Context, word: str) -> tuple[float, Context]:
        gain, starts_anew = self._gain(memory, word, True)
        return gain, self._model.after(self._model.start if starts_anew else memory, word)

    def foresee(self, memory: Context, letters: str) -> float:
        return self._gain(memory, letters, False)[0] if letters else 0.0

    def finish(self, memory: Context) -> float:
        return math.log(self._model.probability(memory, END, whole=True))

    def _gain(self, context: Context, letters: str, whole: bool) -> tuple[float, bool]:
        """Return the gain of a word or of its first letters, and whether it starts a new sentence."""
        known, starts_anew = self._model.continuation(context, letters, whole=whole)
        spelt, spelling = self._spelt(letters)
        spelt += math.log(NEW_WORDS * (self._letters.probability(spelling, END, whole=True) if whole else 1))
        total = math.log((1 - NEW_WORDS) * known + math.exp(spelt)) if known else spelt
        return total + LETTER_BONUS * len(letters) + self._bonus, starts_anew

    def _spelt(self, letters: str) -> tuple[float, Context]:
        """Return the log-probability that a word starts with the letters, and the context after them."""
        if not letters:
            return 0.0, self._letters.start
        before, context = self._spelt(letters[:-1])
        probability = self._letters.probability(context, letters[-1], whole=True) or UNSEEN_LETTER
        return before + math.log(probability), self._letters.after(context, letters[-1])
