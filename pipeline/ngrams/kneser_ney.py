"""An n-gram model from sentences, by interpolated modified Kneser-Ney smoothing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from ...core.errors import UserError
from .tables import END, START, UNKNOWN, Keys, NgramTables, Table, extended, word_keys

ORDER = 5
MAX_WORDS = 30_000_000
PLAIN_DISCOUNTS = (0.5, 1.0, 1.5)  # for counts of 1, 2 and more, where the text is too small to estimate them

Counts = NDArray[np.int64]


def estimate_ngrams(sentences: Iterable[Sequence[str]], order: int = ORDER) -> NgramTables:
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    stream = (numbers[word] for words in sentences if words for word in (START, *words, END))
    ids = np.fromiter((number for number, _ in zip(stream, range(MAX_WORDS + 1), strict=False)), np.int32)
    if len(ids) > MAX_WORDS:
        raise UserError(
            f"The text has more words than the limit, {MAX_WORDS:,}. Use a part of it, or build its model with KenLM, "
            "for corrector.ngrams."
        )
    if not len(ids):
        raise UserError("There is no text to build a language model from. Give corrector.text=FILE.")
    words, places = word_keys(numbers)[ids], np.arange(len(ids))
    depth = places - np.maximum.accumulate(np.where(ids == numbers[START], places, 0))  # in its sentence

    # For each length, the key of the n-gram that ends at each place; and each distinct one with its first place.
    ending = [words]
    while len(ending) < order:
        ending.append(extended(np.roll(ending[-1], 1), words))
    tables = []
    for shorter, keys in enumerate(ending):
        within = np.flatnonzero(depth >= max(shorter, 1))
        distinct, first, counts = np.unique(keys[within], return_index=True, return_counts=True)
        if len(distinct):
            tables.append((distinct, within[first], counts))

    entries: list[tuple[Keys, NDArray[np.float64]]] = []
    weights = []  # of the shorter n-grams, for each context
    for shorter, (keys, place, counts) in enumerate(tables):
        if shorter + 1 < len(tables):  # it counts once for each word that it follows, unless it starts a sentence
            followed = np.bincount(np.searchsorted(keys, ending[shorter][tables[shorter + 1][1]]), minlength=len(keys))
            counts = np.where(depth[place] == shorter, counts, followed)
        contexts, context = np.unique(ending[shorter - 1][place - 1] if shorter else keys * 0, return_inverse=True)
        discounts, totals = _discounts(counts), np.bincount(context, counts)
        spare = np.bincount(context, discounts) / totals
        lower = np.array(1 / (len(keys) + 1))
        if shorter:
            lower = entries[-1][1][np.searchsorted(entries[-1][0], ending[shorter - 1][place])]
        entries.append((keys, (counts - discounts) / totals[context] + spare[context] * lower))
        weights.append((contexts, spare))

    listed = [
        Table(ids[place[:, None] + np.arange(-shorter, 1)], np.log(probabilities), np.zeros(len(place)))
        for shorter, ((_, place, _), (_, probabilities)) in enumerate(zip(tables, entries, strict=True))
    ]
    # No word is followed by the start, so it is a context that the unigrams lack.
    start = word_keys([START])
    unseen = Table(
        np.array([[numbers[UNKNOWN]], [numbers[START]]], np.int32),
        np.log([weights[0][1][0] / (len(entries[0][0]) + 1), 1.0]),
        np.zeros(2),
    )
    for table, (keys, _), (contexts, spare) in zip(listed, entries, weights[1:], strict=False):
        table.backoffs[np.searchsorted(keys, contexts[contexts != start])] = np.log(spare[contexts != start])
        unseen.backoffs[1] += np.log(spare[contexts == start]).sum()
    listed[0] = Table._make(np.r_[pair] for pair in zip(listed[0], unseen, strict=True))
    return NgramTables(list(numbers), listed)


def _discounts(counts: Counts) -> NDArray[np.float64]:
    """What each n-gram gives up, by Chen and Goodman's estimate."""
    often = np.bincount(counts.clip(max=5), minlength=6)[1:5]  # how many are seen once to four times
    times, chosen = np.arange(1, 4), np.array(PLAIN_DISCOUNTS)
    if often.all():
        estimated = times - (times + 1) * often[0] / (often[0] + 2 * often[1]) * often[1:] / often[:-1]
        chosen = estimated if (estimated > 0).all() else chosen
    discounts: NDArray[np.float64] = chosen[counts.clip(max=3) - 1]
    return discounts
