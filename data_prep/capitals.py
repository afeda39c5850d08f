"""Corpora that are written in capitals."""

from collections.abc import Sequence
from dataclasses import replace

from ..core.text import lower
from .clip import Clip

# Below this share, rows in capitals are taken for abbreviations ("TCAS RA") in a cased corpus.
STYLE_SHARE = 0.25


def lower_capitals(clips: Sequence[Clip]) -> list[Clip]:
    """Lower-case the rows in capitals, where those are the corpus's style, so that the model does not shout."""
    if sum(clip.text.isupper() for clip in clips) < STYLE_SHARE * len(clips):
        return list(clips)
    return [replace(clip, text=lower(clip.text, clip.language)) if clip.text.isupper() else clip for clip in clips]
