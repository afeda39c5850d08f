"""Speakers' names, as people type them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from .clip import LABEL_COLUMN, Clip

SEPARATOR = re.compile(r"[,;/&+|，、；\n]| (?:and|und) ")
ASIDE = re.compile(r" ?\([^()]*\)")  # as in "Ivo Brandt (he/him)"
MAX_NAME_PARTS = 3  # "Brandt, Ivo" is one name of two parts


@lru_cache(maxsize=2**16)
def name_key(name: str) -> str:
    """Equal for spellings of a name that differ in case, spacing, Unicode form or the mark between its parts."""
    return ", ".join(_parts(name))


@lru_cache(maxsize=2**16)
def names_in(cell: str) -> frozenset[str]:
    """The key of every name that a cell may hold, which can list several speakers."""
    keys = {name_key(cell)}
    for parts in (_parts(cell), _parts(ASIDE.sub("", cell))):
        runs = (parts[first : first + size + 1] for first in range(len(parts)) for size in range(MAX_NAME_PARTS))
        keys.update(map(", ".join, runs))
    return frozenset(keys - {""})


def speakers_of(clip: Clip) -> frozenset[str]:
    """The keys of all who speak in a clip, by its speaker column and by its transcript's labels."""
    return names_in(clip.speaker) | names_in(clip.columns.get(LABEL_COLUMN, ""))


def unify_speakers(clips: Sequence[Clip], spellings: dict[str, str]) -> list[Clip]:
    """Give each speaker the first spelling of their name. `spellings` carries those from one corpus to the next."""
    names = (spellings.setdefault(name_key(clip.speaker) or clip.speaker, clip.speaker) for clip in clips)
    return [c if c.speaker == name else replace(c, speaker=name) for c, name in zip(clips, names, strict=True)]


def _parts(cell: str) -> list[str]:
    parts = SEPARATOR.split(unicodedata.normalize("NFKC", cell).casefold())
    return [" ".join(words) for words in map(str.split, parts) if words]
