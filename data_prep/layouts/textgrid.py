"""Praat's TextGrid, in its long and its short text form."""

import re
from bisect import bisect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

from ...core.errors import UserError
from ..problems import Removal
from .cues import Cue, Found

# To Praat, a file is its quoted texts and its free-standing numbers. All else is a comment.
_VALUE = re.compile(r'"((?:[^"]|"")*)"|![^\n]*|(?<![^\s=])(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?!\S)')
# Tiers that a forced aligner or a phonetician adds beside the utterances.
OTHER_TIER = re.compile(r"(^|[\W_])(phon\w*|syllables?|comments?|notes?|translation|gloss|mau|kan)$", re.IGNORECASE)
WORD_TIER = re.compile(r"(^|[\W_]+)words?$", re.IGNORECASE)
PAUSES = ("sil", "sp", "<sil>", "<eps>", "<p:>")
UTTERANCE_PAUSE, UTTERANCE_SECONDS = 0.5, 20  # a pause, or else a length, at which words start a new utterance
SAME_TIMES = 0.8  # the share of two tiers' intervals, from which they describe the same speech


class Tier(NamedTuple):
    name: str
    is_timed: bool  # false for a tier of points
    cues: list[Cue]  # those that hold text


def read_textgrid(text: str, name: str) -> Found:
    """The utterances. Tiers of words give them only for speech that no other tier has."""
    tiers = [tier for tier in _tiers(text) if tier.cues]
    usable = [tier for tier in tiers if tier.is_timed and not OTHER_TIER.search(tier.name)]
    spoken = [tier for tier in usable if not WORD_TIER.search(tier.name)]
    for one, other in combinations(spoken, 2):
        times = [{(cue.start, cue.end) for cue in tier.cues} for tier in (one, other)]
        if len(times[0] & times[1]) >= SAME_TIMES * max(map(len, times)):
            advice = "End the name of the one that is not spoken in 'translation' or 'notes'."
            raise UserError(f"the tiers {one.name!r} and {other.name!r} have the same times. {advice}")
    used = spoken + [tier for tier in usable if WORD_TIER.search(tier.name) and not _is_covered(tier, spoken)]
    for tier in tiers:
        if not any(tier is one for one in used):
            yield from (Removal(f"{name}:{cue.line}", "other tier", cue.lines[0]) for cue in tier.cues)
            continue
        speakers = (WORD_TIER.sub("", tier.name) or tier.name,) if len(used) > 1 else ()
        cues = [replace(cue, speakers=speakers) for cue in tier.cues if cue.lines[0] not in PAUSES]
        yield from (Removal(f"{name}:{c.line}", "annotation", c.lines[0]) for c in tier.cues if c.lines[0] in PAUSES)
        yield from _utterances(cues) if WORD_TIER.search(tier.name) else cues


def _tiers(text: str) -> Iterator[Tier]:
    values = _values(text)

    def take(kind: type) -> tuple[int, str]:
        line, found, value = next(values, (text.count("\n") + 1, None, ""))
        if found is not kind:
            raise UserError(f"line {line} should hold {'a text' if kind is str else 'a number'}, as in a TextGrid")
        return line, value

    if [take(str)[1][:10], take(str)[1]] != ["ooTextFile", "TextGrid"]:
        raise UserError("is not a TextGrid. In Praat, save it as a text file.")
    for _ in range(int(float([take(float) for _ in range(3)][-1][1]))):
        is_timed, name = take(str)[1] == "IntervalTier", take(str)[1]
        cues = []
        for _ in range(int(float([take(float) for _ in range(3)][-1][1]))):
            times = [float(take(float)[1]) for _ in range(2 if is_timed else 1)]
            line, said = take(str)
            if said.strip():
                cues.append(Cue(line, max(0.0, times[0]), times[-1], [said.strip()]))
        yield Tier(name.strip(), is_timed, cues)
    if extra := next(values, None):
        raise UserError(f"line {extra[0]} goes on after the tiers and intervals that the file counts")


def _values(text: str) -> Iterator[tuple[int, type, str]]:
    line, reached = 1, 0
    for match in _VALUE.finditer(text):
        line, reached = line + text.count("\n", reached, match.start()), match.start()
        if match[1] is not None:
            yield line, str, match[1].replace('""', '"')
        elif match[2]:
            yield line, float, match[2]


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
