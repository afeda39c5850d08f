"""CTC prefix beam search (Hannun et al., 2014), in which a scorer takes part."""

import heapq
import math
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

import numpy as np

from ...core.alphabet import BLANK, SPACE
from ..backends.base import Floats
from ..scorers.base import Scorer, State

SYMBOL_REACH = 7.0  # nats behind a frame's likeliest symbol, beyond which none is tried
PREFIX_REACH = 12.0  # nats behind the best prefix, beyond which none is kept
MAX_SYMBOLS = 8  # that are tried in a frame


class Spelling(NamedTuple):
    symbols: tuple[int, ...]
    score: float  # its log-probability with the scorer's gains, less the same constant for all


class _Prefix:
    """A node in the trie of texts, which holds what the scorer made of it."""

    __slots__ = "children", "factor", "state", "symbols"

    def __init__(self, symbols: tuple[int, ...], gain: float, state: State) -> None:
        self.symbols, self.factor, self.state = symbols, math.exp(gain), state
        self.children: dict[int, _Prefix] = {}


def best_path(log_probabilities: Floats) -> list[int]:
    """Decode greedily: take each frame's likeliest symbol, merge repeats and drop the blanks."""
    return [symbol for symbol, _ in groupby(log_probabilities.argmax(1).tolist()) if symbol != BLANK]


def prefix_search(log_probabilities: Floats, scorer: Scorer, width: int) -> list[Spelling]:
    """Return at most `width` texts, from the best down. None has a space at either end, or two in a row."""
    # Each prefix has two weights: that of its paths that end in a blank, and that of the others.
    beam = {_Prefix((), 0.0, scorer.start): [1.0, 0.0]}
    for frame in _likely_symbols(log_probabilities):
        if len(frame) == 1 and frame[0][0] == BLANK:
            beam = {prefix: [blank + other, 0.0] for prefix, (blank, other) in beam.items()}
        else:
            beam = _pruned(_extended(beam, frame, scorer), width)
    totals: defaultdict[tuple[int, ...], float] = defaultdict(float)
    for prefix, weights in beam.items():
        gain, _ = scorer.advance(prefix.state, log_probabilities.shape[1])
        symbols = prefix.symbols
        totals[symbols[:-1] if symbols[-1:] == (SPACE,) else symbols] += sum(weights) * math.exp(gain)
    return sorted((Spelling(text, math.log(total)) for text, total in totals.items()), key=lambda one: -one.score)


def _likely_symbols(log_probabilities: Floats) -> list[list[tuple[int, float]]]:
    """Return, for each frame, the symbols that are worth trying, with their odds against the likeliest."""
    symbols = np.argsort(-log_probabilities, 1)[:, :MAX_SYMBOLS]
    ranked = np.take_along_axis(log_probabilities, symbols, 1)
    counts = (ranked > ranked[:, :1] - SYMBOL_REACH).sum(1).tolist()
    rows = zip(symbols.tolist(), np.exp(ranked - ranked[:, :1]).tolist(), counts, strict=True)
    return [list(zip(own[:count], odds[:count], strict=True)) for own, odds, count in rows]


def _extended(
    beam: dict[_Prefix, list[float]], frame: list[tuple[int, float]], scorer: Scorer
) -> dict[_Prefix, list[float]]:
    extended: defaultdict[_Prefix, list[float]] = defaultdict(lambda: [0.0, 0.0])
    for prefix, (blank, other) in beam.items():
        last = prefix.symbols[-1] if prefix.symbols else SPACE
        for symbol, odds in frame:
            weight = blank + other
            if symbol == BLANK or symbol == last == SPACE:
                extended[prefix][0] += weight * odds
                continue
            if symbol == last:  # a letter is doubled only across a blank
                extended[prefix][1] += other * odds
                weight = blank
            if weight * odds > math.exp(-PREFIX_REACH):
                if (longer := prefix.children.get(symbol)) is None:
                    longer = _Prefix((*prefix.symbols, symbol), *scorer.advance(prefix.state, symbol))
                    prefix.children[symbol] = longer
                extended[longer][1] += weight * odds * longer.factor
    return extended


def _pruned(beam: dict[_Prefix, list[float]], width: int) -> dict[_Prefix, list[float]]:
    """Keep the best prefixes, with their weights scaled so that the best has 1."""
    ranked = heapq.nlargest(width, beam.items(), key=lambda item: item[1][0] + item[1][1])
    best = sum(ranked[0][1])
    least = best * math.exp(-PREFIX_REACH)
    return {prefix: [blank / best, other / best] for prefix, (blank, other) in ranked if blank + other > least}
