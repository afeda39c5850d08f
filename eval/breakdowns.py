"""Breakdowns: dividing the scored clips by a column, duration, speech rate or filler rate."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

from ..core.errors import UserError, suggest
from ..core.tables import column_name
from ..data_prep.clip import Clip
from ..normalizers.rules import SHIPPED_FILLERS, Rules
from .counts import normalize_all

# Reports are passed on, and any other column may hold names or speech. Those are shown only on request.
PERSONAL_COLUMNS = ("accent", "accents", "gender", "age")
SAFE_COLUMNS = ("corpus_number", "scenario", "domain", *PERSONAL_COLUMNS)
MIN_PEOPLE = 5  # who share a personal value before it is shown
LABEL = re.compile(r"(?=.{1,40}$)[^\s@]+(?: [^\s@]+){0,2}")  # a value that is not free text
OTHER, NOT_GIVEN = "(other)", "(not given)"
NUMBERED_COLUMNS = ("speaker", "recording")
DURATIONS = (2, 5, 10, 20, 30)  # seconds
SPEECH_RATES = (1, 1.5, 2, 3, 4)  # words a second
FILLER_RATES = (5, 10)  # for each hundred words

Parts = dict[str, list[int]]  # a label -> its rows


def check_columns(clips: Sequence[Clip], wanted: Sequence[str]) -> None:
    known = {"language", *NUMBERED_COLUMNS, *(column for clip in clips for column in clip.columns)}
    for name in wanted:
        if column_name(name) not in known:
            raise UserError(f"There is no column {name!r} to break the scores down by.{suggest(name, known)}")


def breakdowns(clips: Sequence[Clip], wanted: Sequence[str], rules: Rules) -> dict[str, Parts]:
    """Each breakdown that has more than one part, or was asked for."""
    wanted = [column_name(name) for name in wanted]
    cuts = {column: _by_column(clips, column) for column in ("language", *SAFE_COLUMNS, *wanted)}
    cuts |= {column: _anonymous(clips, column, cuts[column]) for column in SAFE_COLUMNS if column not in wanted}
    languages = [clip.language for clip in clips]
    texts = normalize_all([clip.text for clip in clips], languages, "multilingual", Rules())
    words = [text.split() for text in texts]
    if all(clip.seconds > 0 for clip in clips):
        cuts["duration"] = _by_bins([clip.seconds for clip in clips], DURATIONS, "s")
        rates = [len(said) / clip.seconds for said, clip in zip(words, clips, strict=True)]
        cuts["speech rate"] = _by_bins(rates, SPEECH_RATES, "words a second")
    fillers = {code: {*SHIPPED_FILLERS.filler_words(code), *rules.filler_words(code)} for code in set(languages)}
    pairs = zip(words, languages, strict=True)
    rates = [100 * sum(word in fillers[language] for word in said) / max(1, len(said)) for said, language in pairs]
    cuts["filler rate"] = _by_bins(rates, FILLER_RATES, "in 100 words")
    return {name: parts for name, parts in cuts.items() if len(parts) > 1 or name in wanted}


def _by_column(clips: Sequence[Clip], column: str) -> Parts:
    parts = defaultdict(list)
    for row, clip in enumerate(clips):
        value = getattr(clip, column) if column in ("language", *NUMBERED_COLUMNS) else clip.columns.get(column)
        parts[value or NOT_GIVEN].append(row)
    if column in NUMBERED_COLUMNS:
        return {f"{column} {number}": rows for number, rows in enumerate(parts.values(), 1)}
    return dict(sorted(parts.items()))


def _anonymous(clips: Sequence[Clip], column: str, parts: Parts) -> Parts:
    """Pool the parts whose value could be someone's own words, or could identify a person."""
    shown: Parts = defaultdict(list)
    is_impersonal = column not in PERSONAL_COLUMNS
    for value, rows in parts.items():
        is_shared = len({clips[row].speaker for row in rows} - {""}) >= MIN_PEOPLE
        is_common = len({clips[row].speaker or clips[row].recording or row for row in rows}) >= MIN_PEOPLE
        is_safe = is_shared or value == NOT_GIVEN or (LABEL.fullmatch(value) and (is_common or is_impersonal))
        shown[value if is_safe else OTHER] += rows
    return dict(shown)


def _by_bins(values: Sequence[float], edges: Sequence[float], unit: str) -> Parts:
    labels = [f"under {edges[0]}", *(f"{low} to {high}" for low, high in pairwise(edges)), f"from {edges[-1]}"]
    parts: Parts = {f"{label} {unit}": [] for label in labels}
    for row, value in enumerate(values):
        parts[f"{labels[bisect_right(edges, value)]} {unit}"].append(row)
    return {label: rows for label, rows in parts.items() if rows}
