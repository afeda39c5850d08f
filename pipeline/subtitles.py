"""Dividing segments into cues that fit a screen, and writing them as SubRip or WebVTT."""

import html
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import regex
from faster_whisper.utils import format_timestamp
from rich.cells import cell_len

from ..core.text import ABBREVIATION, one_line, spaced_words
from .transcript import Segment, Word, channel_label

LINE_WIDTH, MAX_SECONDS = 42, 7.0  # of a cue, which has at most two lines
READING_SECONDS = 1.0  # a briefer cue stays on for so long, unless the next is due
MIN_SECONDS = 0.1  # players skip a cue that has no length
LONG_PAUSE = 1.0  # seconds, which no cue spans
# The cost of a break: after a sentence, after a clause, between words, and between letters of an unspaced script.
SENTENCE_COST, CLAUSE_COST, WORD_COST, LETTER_COST = -2.0, 0.5, 3.0, 4.0
PAUSE_GAIN = 6.0  # a second of pause lowers that cost by so much
CUE_COST, BRIEF_COST = 1.0, 4.0  # of any cue, and of each second that one lacks of READING_SECONDS
FULL_COST = 2.0  # of a full cue. It grows with the square of the length, so cues come out even
UNEVEN_COST = 0.15  # of each character by which two lines differ
VTT_HEADER = "WEBVTT\n\n"

_CLOSING = r"[\p{Pe}\p{Pf}\"']*$"
_SENTENCE_END = regex.compile(rf"\p{{Sentence_Terminal}}{_CLOSING}")
_CLAUSE_END = regex.compile(rf"[\p{{Terminal_Punctuation}}…—–]{_CLOSING}")
_ABBREVIATION = regex.compile(rf" (?:{ABBREVIATION}|No|\p{{Lu}}|\p{{L}}(?:\.\p{{L}})+)\.")  # initials too
# SubRip has no escapes, so a word joiner breaks what players would take for a tag or for a cue's times.
_SUBRIP_MARKUP = re.compile(r"(?<=<)|(?<=\{)(?=\\)|(?<=-)(?= ?>)|(?<=\d:\d\d:\d\d)(?=[.,]\d)")


class Cue(NamedTuple):
    start: float
    end: float
    lines: tuple[str, ...]

    def written(self, number: int, *, vtt: bool) -> str:
        """Return the cue and the blank line after it. No text can act as markup, or end the cue."""
        times = " --> ".join(format_timestamp(time, True, "." if vtt else ",") for time in (self.start, self.end))
        text = "\n".join(self.lines)
        return f"{number}\n{times}\n{html.escape(text, quote=False) if vtt else _SUBRIP_MARKUP.sub('\u2060', text)}\n\n"


def cues_of(segments: Sequence[Segment]) -> list[Cue]:
    """Return the cues in the order of their starts. Only those of different channels overlap."""
    cues: list[Cue] = []
    for channel, own in groupby(sorted(segments, key=lambda one: one.channel or 0), lambda one: one.channel):
        runs = _runs(word for segment in own for word in _timed_units(segment))
        cues += _lingering([cue for run in runs for cue in _divided(run, channel_label(channel))])
    return sorted(cues, key=lambda cue: cue.start)


def width(text: str) -> int:
    """Return the number of characters, in which those of Chinese, Japanese and Korean count twice."""
    return max(len(text), cell_len(text))


def _timed_units(segment: Segment) -> Iterator[Word]:
    """Yield the smallest parts of the text between which a line may end. They share their word's time by length."""
    is_timed = "".join(word.text for word in segment.words).split() == segment.text.split()
    words = segment.words if is_timed else (Word(segment.text, segment.start, segment.end),)
    for place, word in enumerate(words):
        units = [part for unit in spaced_words(word.text) if unit.strip() for part in _short_parts(unit)]
        if units and place and not word.text[0].isspace():
            units[0] = units[0].lstrip()
        step = (word.end - word.start) / max(sum(map(len, units)), 1)
        times = pairwise(word.start + step * reached for reached in accumulate(map(len, units), initial=0))
        yield from (Word(unit, *span) for unit, span in zip(units, times, strict=True))


def _short_parts(unit: str) -> list[str]:
    """Cut a word that might not fit on a line into its letters."""
    return [unit] if width(unit) < LINE_WIDTH - 5 else regex.findall(r" ?\P{M}\p{M}{0,9}|\p{M}{1,9}", unit)


def _runs(units: Iterable[Word]) -> list[list[Word]]:
    runs: list[list[Word]] = []
    for unit in units:
        if not runs or unit.start - runs[-1][-1].end >= LONG_PAUSE:
            runs.append([])
        runs[-1].append(unit)
    return runs


def _break_cost(before: Word, after: Word) -> float:
    if _SENTENCE_END.search(before.text) and not _ABBREVIATION.fullmatch(before.text):
        cost = SENTENCE_COST
    elif _CLAUSE_END.search(before.text) and not before.text.endswith("."):
        cost = CLAUSE_COST
    else:
        cost = WORD_COST if after.text.startswith(" ") else LETTER_COST
    return cost - PAUSE_GAIN * max(after.start - before.end, 0)


def _divided(units: Sequence[Word], label: str) -> list[Cue]:
    """Return the cheapest division of a run of speech into cues, by dynamic programming."""
    breaks = [0.0, *(_break_cost(*pair) for pair in pairwise(units)), 0.0]  # before each unit
    reached = [*accumulate((width(unit.text) for unit in units), initial=0)]

    def columns(first: int, last: int) -> int:
        return reached[last] - reached[first] - units[first].text.startswith(" ")

    def line_break(first: int, last: int) -> int | None:
        """Return the unit that starts the second line; `last` if one line is enough, and None if two are not."""
        if len(label) + columns(first, last) <= LINE_WIDTH:
            return last
        lines = {place: (len(label) + columns(first, place), columns(place, last)) for place in range(first + 1, last)}
        costs = {n: breaks[n] + UNEVEN_COST * abs(a - b) for n, (a, b) in lines.items() if max(a, b) <= LINE_WIDTH}
        return min(costs, key=costs.__getitem__, default=None)

    best = [(0.0, 0)] + [(math.inf, 0)] * len(units)  # the cost of the units before each, and its last cue's first
    for last in range(1, len(units) + 1):
        for first in reversed(range(last)):
            seconds, filled = units[last - 1].end - units[first].start, columns(first, last) / (2 * LINE_WIDTH)
            if first < last - 1 and (seconds > MAX_SECONDS or filled > 1):
                break
            own = CUE_COST + FULL_COST * filled**2 + BRIEF_COST * max(READING_SECONDS - seconds, 0) + breaks[last]
            if best[first][0] + own < best[last][0] and line_break(first, last):
                best[last] = best[first][0] + own, first

    cues, last = [], len(units)
    while last:
        first = best[last][1]
        second = line_break(first, last) or last
        upper, lower = (one_line("".join(u.text for u in units[a:b])) for a, b in pairwise((first, second, last)))
        cues.append(Cue(units[first].start, units[last - 1].end, (label + upper, *filter(None, [lower]))))
        last = first
    return cues[::-1]


def _lingering(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Give each cue time to be read, without overlaps."""
    reached = 0.0
    for cue, due in zip(cues, [*(one.start for one in cues[1:]), math.inf], strict=False):
        start = max(cue.start, reached)
        reached = max(min(max(cue.end, start + READING_SECONDS), start + MAX_SECONDS, due), start + MIN_SECONDS)
        yield cue._replace(start=start, end=reached)
