"""Corpora that are written in capitals."""

from collections.abc import Sequence
from dataclasses import replace

import regex

from ..core.text import lower
from .clip import Clip
from .problems import Removal

WHOLE_SHARE = 0.9  # of the rows in capitals, from which the whole corpus is taken to be written so
STYLE_SHARE = 0.25  # of the rows that are sentences in capitals, from which a part of it is
SENTENCE_WORDS = 3  # that can be pronounced; "TCAS RA" and "ILS 27L" have fewer
_WORD = regex.compile(r"(?<!\w)(?![B-DF-HJ-NP-TV-XZ]+\b)\p{Lu}{2,}\b")


def lower_capitals(clips: Sequence[Clip]) -> tuple[list[Clip], list[Removal]]:
    """Lower-case the rows for which capitals are a style, so that the model does not shout. Abbreviations stay."""
    capitals = [row for row, clip in enumerate(clips) if clip.text.isupper()]
    cased = sum(clip.text.lower() != clip.text.upper() for clip in clips)
    if len(capitals) < WHOLE_SHARE * cased:
        capitals = [row for row in capitals if len(_WORD.findall(clips[row].text)) >= SENTENCE_WORDS]
    lowered = list(clips)
    if len(capitals) < STYLE_SHARE * cased:
        return lowered, []
    for row in capitals:
        lowered[row] = replace(clips[row], text=lower(clips[row].text, clips[row].language))
    return lowered, [Removal(clips[row].origin, "capitals", clips[row].text) for row in capitals]
