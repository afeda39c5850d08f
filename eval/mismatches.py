"""Finding the rows whose transcript does not match their audio."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..data_prep.clip import Clip
from ..data_prep.problems import Problem, place_of
from ..normalizers import Rules
from .decoding import CorpusDecoder
from .schema import Record
from .scoring import Scorer
from .untranscribed import scored_texts

RANKED = 50  # rows
MIN_DISTANCE = 0.6  # the share of characters that differ from the hypothesis, from which a row is a problem
ABOVE_MEDIAN = 0.3  # the distance must also pass the corpus's median by this, as a weak model gets every row wrong


def rank_mismatches(clips: Sequence[Clip], model: Path, rules: Rules) -> tuple[list[Record], list[Problem]]:
    """Return the rows that are furthest from a model's hypotheses, and a problem for each that is too far."""
    hypotheses = scored_texts(clips, CorpusDecoder.load("given", model, 1, cached=True).decode(clips))
    distance, limit = mismatch_distances(Scorer(clips, rules), hypotheses)
    ranked: list[Record] = []
    problems = []
    for row in np.argsort(-distance, kind="stable").tolist():
        message = f"the text is {clips[row].text[:200]!r}, but the model writes {hypotheses[row][:200]!r}"
        problem = Problem(clips[row].origin, "text does not match", message)
        problems += [problem] if distance[row] >= limit else []
        if len(ranked) < RANKED and distance[row] > 0:
            ranked.append({**place_of(problem.origin), "distance": float(distance[row]), "message": message})
    return ranked, problems


def mismatch_distances(scorer: Scorer, hypotheses: Sequence[str]) -> tuple[NDArray[np.float64], float]:
    """Return the share of each row's characters that differ, and the share from which a row is too far."""
    distances = []
    for normalizer in ("multilingual", "aviation"):  # under the second, "25" and "twenty five" agree
        aligned = scorer.align(hypotheses, normalizer, ["cer"])
        longer = np.maximum(aligned.counts["cer"].lengths, [max(1, len(text)) for text in aligned.hypotheses])
        distances.append(aligned.counts["cer"].errors / longer)
    distance = np.min(distances, axis=0)
    return distance, max(MIN_DISTANCE, float(np.median(distance)) + ABOVE_MEDIAN)
