"""Timing a transcript's words, by aligning it with a recognizer's timed hypothesis.

Letters are aligned, not words, as a misrecognized word still shares most of its letters with the true one.
"""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from Bio.Align import PairwiseAligner
from numpy.typing import NDArray
from rapidfuzz.distance import Levenshtein

from ...pipeline.transcript import Word

BLOCK = 2000  # letters between anchors, about
NEIGHBOURS, REACH, DRIFT = 10, 150, 12  # runs, and letters along and across, that count as in line with an anchor
MIN_SUPPORT = 15  # letters
MAX_CELLS = 2 * 10**8  # in one block; a larger one has no anchor in a quarter of an hour, and stays unaligned
MIN_RUN_BYTES = 2  # single letters match by chance
RELIABLE_RUN_BYTES = 5
# Long gaps cost little more than short ones, so an untranscribed stretch is skipped whole. By plain edit
# distance, the text beside it would be scattered over it.
SCORES = {"match_score": 2, "mismatch_score": -1, "open_gap_score": -3, "extend_gap_score": -0.15}


@dataclass(frozen=True)
class Alignment:
    """The transcript's letters. Word n has those from offsets[n] up to offsets[n + 1]."""

    offsets: NDArray[np.int64]
    times: NDArray[np.float64]  # for each letter, the time of its match; NaN if it has none
    reliable: NDArray[np.bool_]  # for each letter, whether its match is in a run too long to be chance


def letters(word: str) -> str:
    """What two spellings of one sound share: no case, diacritics or punctuation."""
    return "".join(letter for letter in unicodedata.normalize("NFKD", word.casefold()) if letter.isalnum())


def align(words: Sequence[str], recognized: Sequence[Word]) -> Alignment:
    spelled = [letters(word) for word in words]
    written = "".join(spelled)
    sounds = [(letters(word.text), word.start, word.end) for word in recognized]
    spoken = "".join(text for text, _, _ in sounds)
    clock = np.array([a + (b - a) * (n + 0.5) / len(text) for text, a, b in sounds for n in range(len(text))])
    times, reliable = np.full(len(written), np.nan), np.zeros(len(written), bool)
    for here, there, size in matching_runs(written, spoken):
        if (weight := len(written[here : here + size].encode())) >= MIN_RUN_BYTES:
            reliable[here : here + size] = weight >= RELIABLE_RUN_BYTES
            times[here : here + size] = clock[there : there + size]
    return Alignment(np.cumsum([0, *map(len, spelled)]), times, reliable)


def matching_runs(written: str, spoken: str) -> Iterator[tuple[int, int, int]]:
    """Runs of equal letters: their place in each text, and their length."""
    aligner = PairwiseAligner(mode="global", **SCORES)
    for (first, start), (last, end) in pairwise([(0, 0), *_anchors(written, spoken), (len(written), len(spoken))]):
        if not 0 < (last - first) * (end - start) <= MAX_CELLS:
            continue
        for (a, b), (c, _) in zip(*aligner.align(written[first:last], spoken[start:end])[0].aligned, strict=True):
            run = 0
            for step in range(b - a + 1):
                if step < b - a and written[first + a + step] == spoken[start + c + step]:
                    run += 1
                elif run:
                    yield first + a + step - run, start + c + step - run, run
                    run = 0


def _anchors(written: str, spoken: str) -> list[tuple[int, int]]:
    """Sure matches that cut the texts into blocks, as the exact alignment is quadratic.

    Each block's anchor is the run with the most matched letters in line with it. One long run alone may be
    a phrase that is said twice.
    """
    blocks = Levenshtein.editops(written, spoken).as_matching_blocks()
    runs = [(a, b, size) for a, b, size in blocks if len(written[a : a + size].encode()) >= RELIABLE_RUN_BYTES]
    best: dict[int, tuple[int, int, int]] = {}
    for number, (here, there, size) in enumerate(runs):
        around = runs[max(0, number - NEIGHBOURS) : number + NEIGHBOURS + 1]
        support = sum(n for a, b, n in around if abs(a - here) < REACH and abs(a - b - here + there) < DRIFT)
        if support >= MIN_SUPPORT and here >= BLOCK:
            anchor = support, here + size // 2, there + size // 2
            best[here // BLOCK] = max(best.get(here // BLOCK, anchor), anchor)
    return [(here, there) for _, here, there in best.values()]
