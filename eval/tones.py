"""Tone marks, apart from other diacritics: error rates without them, and their accuracy on aligned syllables."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex
from rapidfuzz.distance import Levenshtein

from .counts import METRICS, count_edits
from .schema import Record
from .scoring import Scorer
from .statistics import interval

NORMALIZER = "multilingual"  # others may strip marks
UNMARKED = "unmarked"
GRAVE, ACUTE, CIRCUMFLEX, TILDE, MACRON, HOOK, CARON, DOT_BELOW = "\u0300\u0301\u0302\u0303\u0304\u0309\u030c\u0323"
_LEVELS = {ACUTE: "high", GRAVE: "low", CIRCUMFLEX: "falling", CARON: "rising", MACRON: "mid"}
# Each language's tone marks, with their names. Any other diacritic is part of its letter.
MARKS = {
    **dict.fromkeys(("ak", "bm", "ee", "fon", "ha", "lg", "ln", "mdw", "rn", "rw", "sn", "tw"), _LEVELS),
    "yo": _LEVELS | {MACRON: UNMARKED},  # a macron only shows that a nasal is a syllable
    "ig": _LEVELS | {MACRON: "downstep"},
    "vi": {ACUTE: "sắc", GRAVE: "huyền", HOOK: "hỏi", TILDE: "ngã", DOT_BELOW: "nặng"},
}
VOWELS, NASALS, GLIDES = "aeiouɛεɔωəɨɩʉʊ", "mnŋ", "hwy"


class Syllable(NamedTuple):
    letters: str  # without the tone mark
    tone: str


def strip_tones(text: str, language: str) -> str:
    stripped = unicodedata.normalize("NFD", text).translate(dict.fromkeys(map(ord, MARKS[language])))
    return unicodedata.normalize("NFC", stripped)


def syllables(text: str, language: str) -> list[Syllable]:
    """Of lower-case text. Vietnamese writes each apart; elsewhere, each vowel and each syllabic nasal ends one."""
    marks, words = MARKS[language], regex.findall(r"[\p{L}\p{M}]+", unicodedata.normalize("NFD", text))
    parts = words if language == "vi" else (part for word in words for part in _cut(word, "".join(marks)))
    return [
        Syllable(strip_tones(part, language), next((marks[mark] for mark in part if mark in marks), UNMARKED))
        for part in parts
    ]


def _cut(word: str, marks: str) -> list[str]:
    letters: list[str] = regex.findall(r"\X", word)
    parts, onset = [], ""
    for place, (letter, following) in enumerate(zip(letters, [*letters[1:], " "], strict=True)):
        alone = place == 0 and following[0] not in VOWELS + GLIDES
        onset += letter
        if letter[0] in VOWELS or (letter[0] in NASALS and (alone or any(mark in marks for mark in letter))):
            parts.append(onset)
            onset = ""
    return [*parts[:-1], parts[-1] + onset] if parts else []


def aligned_tones(reference: str, hypothesis: str, language: str) -> Iterator[tuple[str, str]]:
    """The tones that were said and written, where syllables match or replace each other. Tones do not guide this."""
    said, written = syllables(reference, language), syllables(hypothesis, language)
    for edit in Levenshtein.opcodes([one.letters for one in said], [one.letters for one in written]):
        pairs = zip(said[edit.src_start : edit.src_end], written[edit.dest_start : edit.dest_end], strict=False)
        yield from ((first.tone, second.tone) for first, second in pairs)


def score_tones(scorer: Scorer, hypotheses: Sequence[str]) -> Iterator[Record]:
    """A record for each language whose references mark tones."""
    tonal = {language: rows for language, rows in scorer.by_language().items() if language in MARKS}
    if not tonal:
        return
    aligned = scorer.align(hypotheses, NORMALIZER)
    for language, rows in tonal.items():
        references, written = ([texts[row] for row in rows] for texts in (aligned.references, aligned.hypotheses))
        bare = [[strip_tones(text, language) for text in texts] for texts in (references, written)]
        if bare[0] == references:
            continue
        pairs = [list(aligned_tones(*texts, language)) for texts in zip(references, written, strict=True)]
        right, counts = np.array([(sum(a == b for a, b in own), len(own)) for own in pairs]).T
        confusion = Counter(pair for own in pairs for pair in own)
        yield {
            "language": language,
            **{metric: aligned.counts[metric][rows].rate for metric in METRICS},
            **{f"toneless_{metric}": count_edits(bare[0], bare[1], metric).rate for metric in METRICS},
            "accuracy": float(right.sum() / counts.sum()) if confusion else None,
            "accuracy_interval": interval(right, counts, scorer.groups(rows)) if confusion else None,
            "aligned_syllables": confusion.total(),
            "syllables": sum(len(syllables(text, language)) for text in references),
            "confusion": [{"said": a, "written": b, "syllables": n} for (a, b), n in sorted(confusion.items())],
        }
