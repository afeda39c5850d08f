"""A back-off n-gram model as an ARPA file lists it, and hashes of its n-grams."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

START, END, UNKNOWN = "<s>", "</s>", "<unk>"
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)

Keys = NDArray[np.uint64]


class Table(NamedTuple):
    """The n-grams of one length, with natural logarithms."""

    words: NDArray[np.int32]  # a row of places in the vocabulary for each n-gram
    probabilities: NDArray[np.float64]
    backoffs: NDArray[np.float64]


class NgramTables(NamedTuple):
    vocabulary: list[str]
    tables: list[Table]  # from the unigrams up


def word_keys(words: Iterable[str]) -> Keys:
    return np.frombuffer(b"".join(hashlib.blake2b(word.encode(), digest_size=8).digest() for word in words), "<u8")


def extended(contexts: Keys, words: Keys) -> Keys:
    """The keys of n-grams, from those of all their words but the last, and of the last."""
    return contexts * MULTIPLIER + words
