"""Facts about text that several packages need: letter case, scripts, pace and loops."""

import re

# Scripts that put no spaces between words, for the `regex` package.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"

QUICK_SPEECH, IMPOSSIBLE_SPEECH = 20, 35  # characters a second

_DOTLESS_I = str.maketrans({"I": "ı", "İ": "i"})
# A phrase said eight times running, or a few characters twenty times. People repeat less: "mayday" three
# times, "zero" four times in a squawk.
_LOOP = re.compile(r"(.{1,3}?)\1{19,}|(.{4,80}?)\2{7,}", re.DOTALL)


def lower(text: str, language: str) -> str:
    """Lower case. Turkish and Azerbaijani pair I with ı, and İ with i."""
    return (text.translate(_DOTLESS_I) if language in ("tr", "az") else text.replace("İ", "i")).lower()


def too_fast(text: str, seconds: float) -> bool:
    """Whether nobody could say the text in the time."""
    return len(text) > IMPOSSIBLE_SPEECH * seconds + 10


def cut_loops(text: str) -> str:
    """The text with each runaway repetition said once."""
    words = text.split()
    if len(words) - len(set(words)) < 5 and max(map(len, words), default=0) < 20:
        return text  # the usual case, which the search is slow to rule out
    return _LOOP.sub(lambda loop: loop[1] or loop[2], text)
