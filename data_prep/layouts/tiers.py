"""Choosing, among the tiers of an annotation tool's file, those that hold what was said."""

import re
from bisect import bisect, bisect_left
from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from ...core.errors import UserError
from ..problems import Removal
from .cues import Cue, Found

WORD_TIER = re.compile(r"(^|[\W_]+)words?$", re.IGNORECASE)
PAUSES = ("sil", "sp", "<sil>", "<eps>", "<p:>")
UTTERANCE_PAUSE, UTTERANCE_SECONDS = 0.5, 20  # a pause, or else a length, at which words start a new utterance
# Two tiers describe the same speech if this share of their intervals has both edges so near, in seconds.
SAME_TIMES, NEAR = 0.8, 0.25


class Tier(NamedTuple):
    name: str
    may_be_speech: bool
    cues: list[Cue]  # those that hold text


def spoken_cues(tiers: Sequence[Tier], name: str) -> Found:
    """The utterances. Tiers of words give them only for speech that no other tier has."""
    usable = [tier for tier in tiers if tier.may_be_speech and tier.cues]
    spoken = [tier for tier in usable if not WORD_TIER.search(tier.name)]
    for one, other in combinations(spoken, 2):
        if have_same_times(one, other):
            advice = "End the name of the one that is not spoken in 'translation' or 'notes'."
            raise UserError(f"the tiers {one.name!r} and {other.name!r} have the same times. {advice}")
    used = spoken + [tier for tier in usable if WORD_TIER.search(tier.name) and not _is_covered(tier, spoken)]
    for tier in tiers:
        if not any(tier is one for one in used):
            yield from (Removal(f"{name}:{cue.line}", "other tier", cue.lines[0]) for cue in tier.cues)
            continue
        speakers = (WORD_TIER.sub("", tier.name) or tier.name,) if len(used) > 1 else ()
        cues = [replace(cue, speakers=cue.speakers or speakers) for cue in tier.cues if cue.lines[0] not in PAUSES]
        yield from (Removal(f"{name}:{c.line}", "annotation", c.lines[0]) for c in tier.cues if c.lines[0] in PAUSES)
        yield from _utterances(cues) if WORD_TIER.search(tier.name) else cues


def have_same_times(one: Tier, other: Tier) -> bool:
    times, shared = sorted((cue.start, cue.end) for cue in other.cues), 0
    for cue in one.cues:
        near = times[bisect_left(times, (cue.start - NEAR,)) : bisect(times, (cue.start + NEAR,))]
        shared += any(abs(end - cue.end) <= NEAR for _, end in near)
    return shared >= SAME_TIMES * max(len(one.cues), len(other.cues))


def _is_covered(words: Tier, spoken: Sequence[Tier]) -> bool:
    edges = [[time for cue in tier.cues for time in (cue.start, cue.end)] for tier in spoken]
    middles = [(cue.start + cue.end) / 2 for cue in words.cues if cue.lines[0] not in PAUSES]
    return 2 * sum(any(bisect(times, middle) % 2 for times in edges) for middle in middles) > len(middles)


def _utterances(words: Sequence[Cue]) -> list[Cue]:
    utterances: list[Cue] = []
    for word in words:
        last = utterances[-1] if utterances else None
        if last and word.start - last.end < UTTERANCE_PAUSE and word.end - last.start <= UTTERANCE_SECONDS:
            utterances[-1] = replace(last, end=word.end, lines=[f"{last.lines[0]} {word.lines[0]}"])
        else:
            utterances.append(word)
    return utterances
