"""Precision, recall and false alarms of a system that names terms."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .faults import share
from .schema import Record
from .statistics import Groups, resampled_interval

Terms = Sequence[str | None]  # one for each clip; None where there is none
MEASURES = ("precision", "recall", "f1")


def score_terms(said: Terms, answers: Terms, groups: Groups) -> Record:
    """Score the clips that hold a term, as the industrial paper does. The others are counted for false alarms."""
    table, pairs = _Table(said, answers), Counter(zip(said, answers, strict=True))
    counts = Counter(said)
    return {
        **macro_scores(said, answers),
        "f1_interval": resampled_interval(lambda weights: table.macro(weights)[2], groups) if table.terms else None,
        "false_alarms": false_alarms(said, answers),
        "by_term": [
            {"term": term, "clips": counts[term], **dict(zip(MEASURES, scores, strict=True))}
            for term, scores in zip(table.terms, table.scores(np.ones(len(said))).T.tolist(), strict=True)
        ],
        "confusion": [{"said": one, "answer": other, "clips": count} for (one, other), count in pairs.items()],
    }


def macro_scores(said: Terms, answers: Terms) -> dict[str, float | None]:
    """Precision, recall and F1, each the mean over the terms that were said. An answer of none is a miss."""
    table = _Table(said, answers)
    return dict(zip(MEASURES, table.macro(np.ones(len(said))) if table.terms else [None] * 3, strict=True))


def has_higher_f1(said: Terms, answers: Terms, rival: Terms, groups: Groups) -> bool:
    """Whether the answers' lead over the rival's is significant, by the paired bootstrap."""
    own, other = _Table(said, answers), _Table(said, rival)
    interval = resampled_interval(lambda weights: own.macro(weights)[2] - other.macro(weights)[2], groups)
    return interval is not None and interval[0] > 0


def false_alarms(said: Terms, answers: Terms) -> Record:
    given = [answer is not None for term, answer in zip(said, answers, strict=True) if term is None]
    return share(sum(given), len(given))


class _Table:
    def __init__(self, said: Terms, answers: Terms) -> None:
        self.terms = sorted({term for term in said if term is not None})
        numbers: dict[str | None, int] = {term: number for number, term in enumerate(self.terms)}
        self._said, self._answers = (np.array([numbers.get(t, len(numbers)) for t in row]) for row in (said, answers))

    def scores(self, weights: NDArray[np.float64]) -> NDArray[np.float64]:
        """The three measures for each term that has weight."""
        size, held = len(self.terms), weights * (self._said < len(self.terms))
        said, answered = (np.bincount(row, held, size + 1)[:size] for row in (self._said, self._answers))
        right = np.bincount(self._said, held * (self._said == self._answers), size + 1)[:size]
        totals = np.stack([answered, said, (said + answered) / 2])
        scores: NDArray[np.float64] = (right / np.maximum(totals, 0.5))[:, said > 0]
        return scores

    def macro(self, weights: NDArray[np.float64]) -> list[float]:
        scores = self.scores(weights)
        return list((scores.sum(axis=1) / max(1, scores.shape[1])).tolist())
