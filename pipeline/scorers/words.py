"""Words as the scorers compare them, and the part of a scorer that reads them out of a model's tokens."""

import codecs
import math
import unicodedata
from abc import ABC, abstractmethod
from functools import lru_cache, partial
from itertools import groupby, takewhile
from typing import NamedTuple

import regex

from ...core.numbers import is_in_number, to_digits
from ...core.text import UNSPACED, printed
from ...core.tokens import Tokens
from .base import State, Symbols

CACHE_SIZE = 2**16
MAX_OPEN_WORDS = 12  # of one number; a longer run of them is settled as it stands
FIRST_MERGE, LEAST_RANK = 220, 30  # a token's rank by frequency is about its number less the first of these
LETTER_NATS = 2.0  # a CTC model's surprisal at a letter
_WORD = regex.compile(rf"{UNSPACED}\p{{M}}*|\d+|(?:(?!{UNSPACED})[\p{{L}}\p{{M}}])+")
_FOLDED = str.maketrans({**dict.fromkeys("'’‘ʼ´`\u200c\u200d"), "İ": "i", "ı": "i"})

Words = tuple[str, ...]


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", printed(text).translate(_FOLDED)).casefold()


def _decomposed(word: str) -> str:
    """A letter without its marks is then the start of one with them, as tokens may bring the marks later."""
    return word if word.isascii() else unicodedata.normalize("NFD", word)


def _plain(words: list[str]) -> Words:
    """A run of zeros is one word, or a "million" would gain as much as six words do."""
    runs = groupby(map(_decomposed, to_digits(words)), "0".__eq__)
    return tuple(word for zeros, run in runs for word in (["".join(run)] if zeros else run))


def plain_words(text: str) -> Words:
    """Return the words without case, punctuation or apostrophes, and with each number as its single digits."""
    return _plain(_WORD.findall(_fold(text)))


def rarity(text: str, tokens: Symbols) -> float:
    """Estimate Whisper's surprisal at the text without context, in nats, from its tokens' ranks by Zipf's law."""
    if not isinstance(tokens, Tokens):
        return LETTER_NATS * len(text)
    text = unicodedata.normalize("NFC", text)
    spellings = map(tokens.encode, (text, text.title()))
    return min(sum(math.log(max(token - FIRST_MERGE, LEAST_RANK)) for token in own) for own in spellings)


class Reading(NamedTuple):
    """The end of a hypothesis."""

    settled: Words  # which no later token can change
    rest: bytes  # the text after them
    endings: tuple[tuple[Words, str], ...]  # what the rest may become: whole words, and the first letters of another


@lru_cache(CACHE_SIZE)
def read_words(written: bytes) -> Reading:
    """The last word may go on. So may a number: "twenty" is 2 0 until "five" makes it 2 5."""
    decoded, length = codecs.utf_8_decode(written, "ignore", False)  # a token may end within a letter
    words = _WORD.findall(text := _fold(decoded))
    last = words.pop() if words and text.endswith(words[-1]) else ""
    count = len([*takewhile(is_in_number, reversed(words))])
    settled = len(words) - (count if count <= MAX_OPEN_WORDS else 0)
    number = words[settled:]
    endings = [] if last.isdecimal() else [(_plain(number), _decomposed(last))]
    if last and (whole := _plain([*number, last]))[-1].isdecimal():
        endings.append((whole, ""))
    rest = " ".join([*number, last]).encode() + written[length:]
    return Reading(_plain(words[:settled]), rest, tuple(endings))


class WordScorer(ABC):
    """A scorer of words, whose gains do not depend on how the tokens divide them.

    An unfinished word gains in advance, and gives that back if it turns into another. All gains, and the
    `reach`, are multiplied by the `weight`.
    """

    def __init__(self, tokens: Symbols, memory: State, weight: float, reach: float) -> None:
        self._tokens, self._end, self._weight, self.reach = tokens, tokens.end, weight, weight * reach
        self.start = memory, b"", 0.0
        self._read_all = lru_cache(CACHE_SIZE)(self._read_all)  # type: ignore[method-assign]
        self.rarity = lru_cache(CACHE_SIZE)(partial(rarity, tokens=tokens))

    @abstractmethod
    def read(self, memory: State, word: str) -> tuple[float, State]:
        """Return the gain of a whole word, and what is remembered after it."""

    @abstractmethod
    def foresee(self, memory: State, letters: str) -> float:
        """Return the gain in advance, where the next word starts with the letters. There may be none yet."""

    def finish(self, memory: State) -> float:
        """Return the gain of ending here."""
        return 0.0

    def advance(self, state: State, token: int) -> tuple[float, State]:
        memory, rest, advanced = state
        if token == self._end:
            gain, memory = self._read_all(memory, plain_words(rest.decode(errors="ignore")))
            return self._weight * (gain + self.finish(memory) - advanced), None
        settled, rest, endings = read_words(rest + (self._tokens.bytes_of(token) if token < self._end else b" "))
        gain, memory = self._read_all(memory, settled)
        hopes = ((*self._read_all(memory, words), letters) for words, letters in endings)
        expected = max(more + self.foresee(after, letters) for more, after, letters in hopes)
        return self._weight * (gain + expected - advanced), (memory, rest, expected)

    def _read_all(self, memory: State, words: Words) -> tuple[float, State]:
        total = 0.0
        for word in words:
            gain, memory = self.read(memory, word)
            total += gain
        return total, memory
