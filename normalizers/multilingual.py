"""The normalizer for any script: case and punctuation go, and all that tells words apart stays."""

import unicodedata

import regex

from ..core.text import UNSPACED, lower
from .rules import Rewriter, Rules
from .scripts import respell

# Format characters, variation selectors, the Arabic stretching stroke, Armenian marks that stand inside
# words, and the quotes inside Hebrew abbreviations. The zero-width space and Mongolian's separator part words.
_INVISIBLE = regex.compile(
    r"(?![\u200b\u180e])[\p{Cf}\p{Variation_Selector}\u0640\u055b\u055c\u055e]|(?<=\p{Hebrew})[\"״](?=\p{Hebrew})"
)
_APOSTROPHES_AND_DASHES = str.maketrans(dict.fromkeys("’‘ʼ´`׳", "'") | dict.fromkeys("−‐‑", "-"))
_NOT_A_FRACTION_OR_POWER = regex.compile(r"\P{No}+")
_TOKEN = regex.compile(
    r"""(?:(?<![\p{L}\p{M}\p{N}\p{Pd}%°.,])[-.](?=\d))?     # a sign, or a leading decimal point
        [\p{L}\p{N}][\p{L}\p{M}\p{N}]*
        (?:(?:(?<=[\p{L}\p{M}])'(?=\p{L})|(?<=l)·(?=l)|(?<=\d)[.,:/٫](?=\d))[\p{L}\p{M}\p{N}]+)*
      | [\p{Sc}%‰&@\#§°+=±×÷]                              # symbols that are spoken
    """,
    regex.VERBOSE,
)
_NEEDLESS_SPACE = regex.compile(rf"(?<={UNSPACED}) (?![-.])| (?={UNSPACED})")


def fold(text: str, language: str) -> str:
    """One spelling for text that differs only in case, Unicode form or invisible characters."""
    if text.isascii():
        return lower(text, language).replace("`", "'")
    text = _INVISIBLE.sub("", text).replace("´", "'")
    text = _NOT_A_FRACTION_OR_POWER.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return unicodedata.normalize("NFC", lower(text, language).casefold()).translate(_APOSTROPHES_AND_DASHES)


class Multilingual:
    def __init__(self, language: str, rules: Rules) -> None:
        self.language = language
        self._rewrite = Rewriter(rules.pairs(language, self._words))

    def __call__(self, text: str) -> str:
        joined = " ".join(self._rewrite(self._words(text)))
        return joined if joined.isascii() else str(_NEEDLESS_SPACE.sub("", joined))

    def _words(self, text: str) -> list[str]:
        return list(_TOKEN.findall(respell(fold(text, self.language), self.language)))
