"""Forced alignment: the likeliest path through a CTC model's frames that spells a given text."""

import math
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.alphabet import BLANK, FRAME_SECONDS, SPACE, Alphabet
from ..backends.base import Floats
from ..transcript import Word

ENTERING = 3  # among the moves, after staying and going on by one state or two
OUTSIDE = -2  # the state of a frame that belongs to no word of the text


class Freedom(NamedTuple):
    """Lets a path leave the text at any space and come back at any other. Outside, a frame costs nothing."""

    cost: float  # nats, for leaving and again for coming back
    bonus: float  # nats for each letter, so that a path follows the text wherever that fits well enough


class AlignedWord(NamedTuple):
    symbols: slice  # of the text
    start: float  # seconds
    end: float
    confidence: float  # the geometric mean of its symbols' peak probabilities


def align_words(log_probabilities: Floats, symbols: Sequence[int], freedom: Freedom | None = None) -> list[AlignedWord]:
    """Return the words on the best path. Without `freedom`, those are all of the text's, in order."""
    path = _viterbi(log_probabilities, symbols, freedom)
    return [_word(run, log_probabilities, symbols) for run in _letter_frames(path, symbols)]


def timed_words(log_probabilities: Floats, symbols: Sequence[int], alphabet: Alphabet) -> list[Word]:
    aligned = align_words(log_probabilities, symbols)
    return [Word(f" {alphabet.decode(symbols[one.symbols])}", one.start, one.end, one.confidence) for one in aligned]


def _viterbi(log_probabilities: Floats, symbols: Sequence[int], freedom: Freedom | None) -> NDArray[np.intp]:
    """Return each frame's state: 2n + 1 for the nth symbol, and an even one for a blank."""
    states = np.full(2 * len(symbols) + 1, BLANK)
    states[1::2] = symbols
    spaces, stepping = np.flatnonzero(states == SPACE), np.float32(freedom.bonus if freedom else 0) * (states > SPACE)
    # The blank between two symbols may be skipped, unless they are the same.
    skipping = np.where(states[2:] != states[:-2], stepping[2:], -np.inf)
    moves = np.zeros((len(log_probabilities), len(states)), np.int8)
    exits = np.full(len(moves), OUTSIDE)  # the state from which each frame's outside is best reached
    scores, outside = np.full(len(states), -np.inf, np.float32), 0.0
    scores[spaces if freedom else 0] = 0
    for frame, (emitted, move) in enumerate(zip(log_probabilities, moves, strict=True)):
        best = scores.copy()
        for step, reached in ((1, scores[:-1] + stepping[1:]), (2, scores[:-2] + skipping)):
            np.putmask(move[step:], reached > best[step:], step)
            np.maximum(best[step:], reached, out=best[step:])
        if freedom:
            entered = spaces[best[spaces] < outside - freedom.cost]
            best[entered], move[entered] = outside - freedom.cost, ENTERING
            if scores[leaving := spaces[scores[spaces].argmax()]] - freedom.cost > outside:
                outside, exits[frame] = scores[leaving] - freedom.cost, leaving
        scores = best + emitted.take(states)

    last = 0 if freedom else max(0, len(states) - 2)
    state, path = last + int(scores[last:].argmax()), np.empty(len(moves), np.intp)
    state = OUTSIDE if freedom and outside > scores[state] else state
    for frame in reversed(range(len(moves))):
        path[frame] = state
        if state == OUTSIDE:
            state = int(exits[frame])
        else:
            state = OUTSIDE if (step := int(moves[frame, state])) == ENTERING else state - step
    return path


def _letter_frames(path: NDArray[np.intp], symbols: Sequence[int]) -> Iterator[list[tuple[int, int]]]:
    """Yield, for each word, the frames that emit its letters, each with the letter's place in the text."""
    emitting = ((frame, state // 2) for frame, state in enumerate(path.tolist()) if state % 2)
    runs = groupby(emitting, lambda pair: symbols[pair[1]] == SPACE)
    return (list(run) for is_space, run in runs if not is_space)


def _word(run: Sequence[tuple[int, int]], log_probabilities: Floats, symbols: Sequence[int]) -> AlignedWord:
    (start, first), (end, last) = run[0], run[-1]
    by_letter = groupby(run, lambda pair: pair[1])
    peaks = [max(log_probabilities[frame, symbols[place]] for frame, _ in own) for place, own in by_letter]
    times = start * FRAME_SECONDS, (end + 1) * FRAME_SECONDS
    return AlignedWord(slice(first, last + 1), *times, math.exp(np.mean(peaks)))
