"""Edit counts between references and hypotheses.

They come from jiwer's own aligner, and equal jiwer's. Calling it directly spares an object for every edit.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import regex
from numpy.typing import NDArray
from rapidfuzz.distance import Editops, Levenshtein

from ..core.text import UNSPACED
from ..normalizers import Rules, get_normalizer
from .schema import Metric

Integers = NDArray[np.int64]

METRICS: tuple[Metric, ...] = ("wer", "cer")
BANDED_LENGTH = 20_000


@dataclass(frozen=True)
class Counts:
    """For each clip: substitutions, deletions, insertions, and the reference's length."""

    table: Integers  # (clips, 4)

    @property
    def errors(self) -> Integers:
        errors: Integers = self.table[:, :3].sum(axis=1)
        return errors

    @property
    def lengths(self) -> Integers:
        return self.table[:, 3]

    @property
    def rate(self) -> float:
        """All errors over all reference tokens. As in jiwer, with no reference token it is the error count."""
        return float(self.errors.sum()) / max(1, int(self.lengths.sum()))

    def totals(self) -> dict[str, int]:
        substitutions, deletions, insertions, length = self.table.sum(axis=0).tolist()
        hits = length - substitutions - deletions
        return {"hits": hits, "substitutions": substitutions, "deletions": deletions, "insertions": insertions}

    def __getitem__(self, rows: Sequence[int]) -> Self:
        return type(self)(self.table[list(rows)])


def normalize_all(texts: Sequence[str], languages: Sequence[str], name: str, rules: Rules) -> list[str]:
    """Normalize each text for its own language, and collapse its spaces."""
    normalizer = cache(lambda language: get_normalizer(name, language, rules))
    return [" ".join(normalizer(language)(text).split()) for text, language in zip(texts, languages, strict=True)]


def edits_between(reference: Sequence[str], hypothesis: Sequence[str]) -> Editops:
    # Given a hint, it searches a band that widens as needed, and not every pair of places in two long texts.
    hint = len(reference) // 50 if len(reference) > BANDED_LENGTH else None
    return Levenshtein.editops(reference, hypothesis, score_hint=hint)


def count_edits(references: Sequence[str], hypotheses: Sequence[str], metric: Metric) -> Counts:
    """Counts of words or characters, for text that is already normalized."""
    split: Callable[[str], Sequence[str]] = str.split if metric == "wer" else str
    rows = []
    for reference, hypothesis in zip(map(split, references), map(split, hypotheses), strict=True):
        kinds = [edit[0] for edit in edits_between(reference, hypothesis).as_list()]
        rows.append((kinds.count("replace"), kinds.count("delete"), kinds.count("insert"), len(reference)))
    return Counts(np.array(rows, np.int64).reshape(-1, 4))


def leading_metric(references: Sequence[str]) -> Metric:
    """Choose CER where most text is in unspaced scripts, whose sentences would count as one word; else WER."""
    text = "".join(references[:: max(1, len(references) // 1000)])
    # One such character says about as much as two letters.
    return "cer" if 3 * len(regex.findall(UNSPACED, text)) > len(regex.findall(r"[\p{L}\p{M}]", text)) else "wer"
