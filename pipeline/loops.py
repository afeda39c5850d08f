"""Telling a decoder's repetition loop from a speaker who repeats a word."""

import re

from ..core.text import QUICK_SPEECH, cut_loops, too_fast
from .matching import words_of

_REPEATED = re.compile(r" ((?:\S+ ){1,4}?)\1{3,}")  # a few words, four times running
AGREEING = 0.75  # the ratio of two decodings' lengths, from which they agree on how often something was said


def repeats(text: str) -> bool:
    """Whether something is said so often running that another decoding should confirm it."""
    words = words_of(text)
    in_a_row = len(words) - len(set(words)) > 2 and bool(_REPEATED.search(f" {' '.join(words)} "))
    return in_a_row or cut_loops(text) != text


def runs_away(text: str, seconds: float, *, ended: bool) -> bool:
    """Whether the audio cannot hold the text: it is too long for the time, or it repeats and never `ended`."""
    return too_fast(text, seconds) or (not ended and cut_loops(text) != text)


def agree(first: str, second: str) -> bool:
    shorter, longer = sorted(len(words_of(text)) for text in (first, second))
    return shorter >= AGREEING * longer


def without_loops(text: str, seconds: float) -> str:
    """Cut a text's loops, and shorten it if it is still too long for the time, as a drifting loop is."""
    text = cut_loops(text)
    return text[: round(QUICK_SPEECH * seconds)] if too_fast(text, seconds) else text
