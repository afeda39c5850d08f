"""Everyday words of a language, taken from Whisper's tokenizer, as no word list is shipped."""

from collections.abc import Sequence
from itertools import pairwise

import regex

from ...core.detection import DETECTABLE, confidently_in
from ...core.tokens import Tokens

RIVALS = ("en", "de", "es", "fr", "it", "nl", "pl", "pt", "ru", "tr")  # most of the tokenizer's words are in these
MIN_WORDS = 30
WORD = regex.compile(r" (\p{L}[\p{Ll}\p{Lo}\p{M}]{3,}|\p{Lo}{2,})")


def tokenizer_words(tokens: Tokens) -> list[str]:
    """The tokens that start a word and that no other token continues, which are mostly whole words."""
    pieces = tokens.tokenizer.decode_batch([[token] for token in range(tokens.special.eot)])
    words = sorted(match[1] for match in map(WORD.fullmatch, pieces) if match)
    return [word for word, following in pairwise(words) if not following.startswith(word)]


def words_in(language: str, words: Sequence[str]) -> list[str]:
    """Those that read as the language; the English ones, for a language that has too few."""
    cased = [word for word in words if language == "de" or not word.istitle()]
    own = confidently_in(language, cased, RIVALS) if language in DETECTABLE else []
    return own if len(own) >= MIN_WORDS or language == "en" else words_in("en", words)
