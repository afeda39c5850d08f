"""An n-gram model that also gives the probability of a word of which only the first letters are known."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from .tables import END, START, NgramTables

ROOT = 0
LAST_LETTER = chr(0x10FFFF)

Context = tuple[int, ...]  # the nodes of the words so far that the model has: from the most words down to the root


class Lookahead:
    """The n-grams as a trie, in which a node's children are in alphabetical order. Words that start alike are then
    neighbours, so a running sum gives their total.

    The model must be interpolated, as ours are: it has both ends of each n-gram, and a word's probability is the sum
    of what each context keeps for it.
    """

    def __init__(self, model: NgramTables) -> None:
        self.vocabulary, size = sorted(model.vocabulary), len(model.vocabulary)
        ranks = np.argsort(sorted(range(size), key=model.vocabulary.__getitem__))
        keys, probabilities, backoffs, kept = np.array([-1]), np.zeros(1), np.ones(1), np.zeros(1)  # of the root

        def nodes(ngrams: NDArray[np.intp]) -> NDArray[np.intp]:
            found = np.full(len(ngrams), ROOT)
            for words in ngrams.T:
                found = np.searchsorted(keys, found * size + words)
            return found

        for table in model.tables:
            order = np.lexsort(ranks[table.words].T[::-1])
            ngrams, own = ranks[table.words[order]], np.exp(table.probabilities[order])
            parents = nodes(ngrams[:, :-1])
            kept = np.append(kept, own - backoffs[parents] * probabilities[nodes(ngrams[:, 1:])])
            keys, probabilities = np.append(keys, parents * size + ngrams[:, -1]), np.append(probabilities, own)
            backoffs = np.append(backoffs, np.exp(table.backoffs[order]))

        # Views give Python's own numbers, which are several times faster to index one at a time than NumPy's.
        self._words, self._backoffs = (keys % size).astype(np.int32).data, backoffs.data
        self._children = np.searchsorted(keys, size * np.arange(len(keys) + 1)).data  # each node's first
        self._sums = np.append(0, kept.cumsum()).data
        self.start = self.after((ROOT,), START)

    def probability(self, context: Context, letters: str, *, whole: bool) -> float:
        """Return the probability that the next word is `letters`, or if not `whole`, that it starts with them."""
        first, stop = places(self.vocabulary, letters, whole=whole)
        total, share = 0.0, 1.0
        for node in context if first < stop else ():
            low = bisect_left(self._words, first, self._children[node], last := self._children[node + 1])
            total += share * (self._sums[bisect_left(self._words, stop, low, last)] - self._sums[low])
            share *= self._backoffs[node]
        return max(total, 0.0)

    def continuation(self, context: Context, letters: str, *, whole: bool) -> tuple[float, bool]:
        """Like `probability`, where a new sentence may also start. Return too whether that is the likelier way."""
        within = self.probability(context, letters, whole=whole)
        anew = self.probability(context, END, whole=True) * self.probability(self.start, letters, whole=whole)
        return within + anew, anew > within

    def after(self, context: Context, word: str) -> Context:
        first, stop = places(self.vocabulary, word, whole=True)
        longer = []
        for node in context if first < stop else ():
            child = bisect_left(self._words, first, self._children[node], last := self._children[node + 1])
            if child < last and self._words[child] == first and self._children[child] < self._children[child + 1]:
                longer.append(child)
        return *longer, ROOT


def places(ordered: Sequence[str], letters: str, *, whole: bool) -> tuple[int, int]:
    """Return the stretch of a sorted list that is `letters`, or if not `whole`, that starts with them."""
    first = bisect_left(ordered, letters)
    return first, bisect_left(ordered, letters + ("\0" if whole else LAST_LETTER), first)
