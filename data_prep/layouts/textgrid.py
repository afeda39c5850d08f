"""Praat's TextGrid, in its long and its short text form."""

import re
from collections.abc import Iterator

from ...core.errors import UserError
from .cues import Cue, Found
from .tiers import Tier, spoken_cues

# To Praat, a file is its quoted texts and its free-standing numbers. All else is a comment.
_VALUE = re.compile(r'"((?:[^"]|"")*)"|![^\n]*|(?<![^\s=])(-?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)(?!\S)')
# Tiers that a forced aligner or a phonetician adds beside the utterances.
OTHER_TIER = re.compile(r"(^|[\W_])(phon\w*|syllables?|comments?|notes?|translation|gloss|mau|kan)$", re.IGNORECASE)


def read_textgrid(text: str, name: str) -> Found:
    return spoken_cues([*_tiers(text)], name)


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
        yield Tier(name.strip(), is_timed and not OTHER_TIER.search(name.strip()), cues)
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
