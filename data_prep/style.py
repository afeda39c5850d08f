"""Rules of written style, and finding the transcripts that lack capitals or punctuation as a matter of style."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import regex

from .clip import Clip

SENTENCE_ENDS = ".?!。？！؟।"
MARKS = SENTENCE_ENDS + ",，、،"
STYLE_SHARE = 0.4  # of a language's rows. Fewer are fragments of a corpus that has the style
# A mark that is not within a number or an abbreviation, and a capital that is not part of an acronym.
_MARK = regex.compile(r"(?V1)[\p{Terminal_Punctuation}&&\P{ASCII}]|\p{Terminal_Punctuation}(?!\w)")
_CAPITAL = regex.compile(r"\p{Lu}\p{M}*\p{Ll}|^\W*\p{Lu}")
_UNOPENED = regex.compile(r"(?<=^|[.?!] )[^.?!¿¡]+([?!])")
_OPENING = {"?": "¿", "!": "¡"}


class Lacking(NamedTuple):
    capitals: bool
    marks: bool


def find_lacking(clips: Sequence[Clip]) -> list[Lacking]:
    """Say what each clip's text lacks. Whisper has no style to keep in a language that it lacks."""
    by_language = defaultdict(list)
    for index, clip in enumerate(clips):
        if clip.text and not clip.stand_in:
            by_language[clip.language].append(index)
    lacking = [Lacking(False, False)] * len(clips)
    for indices in by_language.values():
        texts = [clips[index].text for index in indices]
        capitals = _if_common([text != text.upper() and not _CAPITAL.search(text) for text in texts])
        marks = _if_common([not _MARK.search(text) for text in texts])
        for index, *own in zip(indices, capitals, marks, strict=True):
            lacking[index] = Lacking(*own)
    return lacking


def with_opening_marks(text: str) -> str:
    """Open each question and exclamation as Spanish does, at the start of its sentence."""
    return str(_UNOPENED.sub(lambda sentence: _OPENING[sentence[1]] + sentence[0], text))


def _if_common(flags: list[bool]) -> list[bool]:
    return flags if sum(flags) >= STYLE_SHARE * len(flags) else [False] * len(flags)
