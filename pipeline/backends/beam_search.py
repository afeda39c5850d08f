"""A batched beam search in which scorers take part. Without any, it follows the rules of CTranslate2's."""

import heapq
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from ..scorers.base import Scorer, State

NEVER = np.float32(-1e30)  # a log-probability that is finite, so that sums and differences stay numbers


class Beam(NamedTuple):
    tokens: tuple[int, ...]
    acoustic: float  # Whisper's log-probability
    score: float  # the same with the scorer's gains
    state: State
    parent: int = 0  # its place among the window's beams of the step before

    @property
    def mean_score(self) -> float:
        return self.score / len(self.tokens) if self.tokens else -math.inf


class Candidates(NamedTuple):
    """The likeliest next tokens, in a row for each beam."""

    tokens: NDArray[np.int64]
    log_probabilities: NDArray[np.float32]


class Predictor(Protocol):
    def __call__(self, beams: Sequence[Sequence[Beam]], kept: Sequence[int]) -> Candidates:
        """Predict for each window's beams. `kept` gives each window's place in the call before."""


def beam_search(predict: Predictor, scorers: Sequence[Scorer], size: int, limit: int, end: int) -> list[list[Beam]]:
    """Return the N-best list of each scorer's window, by the mean score of a token, and without the `end` token.

    A window's search stops once `size` hypotheses have ended.
    """
    ended: list[list[Beam]] = [[] for _ in scorers]
    windows = kept = list(range(len(scorers)))
    beams = [[Beam((), 0.0, 0.0, scorer.start)] for scorer in scorers]
    for step in range(limit):
        tokens, added = (part.reshape(len(beams), -1) for part in predict(beams, kept))
        width = tokens.shape[1] // len(beams[0])
        totals = added + np.repeat([[beam.score for beam in own] for own in beams], width, axis=1)
        for row, (window, order) in enumerate(zip(windows, np.argsort(-totals, kind="stable"), strict=True)):
            options = zip(
                (order // width).tolist(), tokens[row, order].tolist(), added[row, order].tolist(), strict=True
            )
            best = _best(beams[row], options, scorers[window], size, end)
            for beam in best[:size]:
                if beam.tokens[-1] == end or step + 1 == limit:
                    ended[window].append(beam._replace(tokens=beam.tokens[:-1]) if beam.tokens[-1] == end else beam)
            beams[row] = [beam for beam in best if beam.tokens[-1] != end][:size]
        kept = _compacted([len(ended[window]) < size for window in windows])
        if not kept:
            break
        windows, beams = [windows[row] for row in kept], [beams[row] for row in kept]
    return [sorted(own, key=lambda beam: -beam.mean_score)[:size] for own in ended]


def _best(
    beams: Sequence[Beam], options: Iterable[tuple[int, int, float]], scorer: Scorer, size: int, end: int
) -> list[Beam]:
    """Return the best extensions in order, of which at least `size` go on. The options come by Whisper's score.

    Once there are enough, only options that the scorer could bring to the top are scored.
    """
    leading, top, found = [-math.inf] * size, -math.inf, []
    for parent, token, added in options:
        tokens, acoustic, score, state, _ = beams[parent]
        if leading[0] > -math.inf and score + added + scorer.reach <= top:
            break
        gain, state = scorer.advance(state, token)
        if (score := score + added + gain) > leading[0]:
            found.append(Beam((*tokens, token), acoustic + added, score, state, parent))
            if token != end:
                heapq.heapreplace(leading, score)
                top = max(top, score)
    return sorted(found, key=lambda beam: -beam.score)


def _compacted(goes_on: Sequence[bool]) -> list[int]:
    """Return the rows that go on, with the last ones in the places of those that stop, so that few have to move."""
    count = sum(goes_on)
    late = (row for row in range(count, len(goes_on)) if goes_on[row])
    return [row if goes_on[row] else next(late) for row in range(count)]
