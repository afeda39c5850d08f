"""Proposed I, II and III, from the cockpit paper. docs/normalizers.md lists what it left open."""

import unicodedata

import regex
from whisper_normalizer.basic import remove_symbols_and_diacritics
from whisper_normalizer.english import EnglishTextNormalizer

from .rules import SHIPPED_FILLERS, WORDS, Rewriter, Rules

_BRACKETED = regex.compile(r"[<\[][^<\[>\]]*[>\]]|\([^()]*\)")
_WORD = regex.compile(r"(?:(?<!\S)-(?=\d))?[$¢€£]?[\p{L}\p{N}](?:[\p{L}\p{M}\p{N}]|'(?=\p{L})|(?<=\d)[.,](?=\d))*%?")
_THOUSANDS = regex.compile(r"(?<=\d),(?=\d)")


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFC", text).lower().replace("’", "'")
    return list(_WORD.findall(_BRACKETED.sub(" ", plain)))


class Proposed:
    def __init__(self, language: str, rules: Rules) -> None:
        self._english = EnglishTextNormalizer()
        # After English, "ähm" reads "ahm".
        shipped = SHIPPED_FILLERS.filler_words(language)
        fillers = [*shipped, *map(remove_symbols_and_diacritics, shipped)]
        self._drop_fillers = Rewriter(([filler], []) for filler in fillers)
        self._rewrite = Rewriter([*Rules(WORDS["compounds"]).pairs(language, _words), *rules.pairs(language, _words)])
        alphabet = WORDS["alphabet"].items()
        self._letters = Rewriter((name.split(), [letter]) for letter, names in alphabet for name in names)

    def alone(self, text: str) -> str:
        """Proposed I. Letters come after numbers, so that oscar is not read as a zero."""
        text = _THOUSANDS.sub("", " ".join(self._unified(text)))
        text = self._english.standardize_spellings(self._english.standardize_numbers(text))
        return " ".join(self._letters(text.split()))

    def before_english(self, text: str) -> str:
        """Proposed II."""
        return str(self._english(self._without_numbers(text))).strip()

    def after_english(self, text: str) -> str:
        """Proposed III."""
        return self._without_numbers(self._english(text))

    def _unified(self, text: str) -> list[str]:
        return self._rewrite(self._drop_fillers(_words(text)))

    def _without_numbers(self, text: str) -> str:
        return " ".join(self._letters(self._unified(text)))
