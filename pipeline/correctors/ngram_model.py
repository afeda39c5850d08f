"""A back-off n-gram model of words: ours, as sorted hashes, or a binary file of KenLM's."""

import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Self

import numpy as np
import regex
from numpy.typing import NDArray

from ...core.errors import UserError
from ...core.text import UNSPACED
from ..ngrams.tables import END, START, UNKNOWN, Keys, NgramTables, extended, word_keys

KENLM_MAGIC = b"mmap lm "
LETTER_COST = 0.5  # in nats, of each letter of an unknown word, whose spelling the model does not pay for
_WORD = regex.compile(rf"{UNSPACED}|(?:(?!{UNSPACED})\w)+(?:'\w+)*")

WordScores = list[tuple[float, bool]]  # for each word and the end: its log-probability, and whether it is unknown


def fold_word(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold()).replace("’", "'")


def split_words(text: str) -> list[str]:
    return list(_WORD.findall(fold_word(text)))


def locate(table: Keys, keys: Keys) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Each key's place in a sorted table, and whether it is there."""
    places = np.searchsorted(table, keys).clip(max=len(table) - 1)
    return places, table[places] == keys


@dataclass(frozen=True)
class Ngrams:
    """As in an ARPA file, with natural logarithms."""

    order: int
    keys: Keys  # sorted, of all orders
    probabilities: NDArray[np.float32]
    backoffs: NDArray[np.float32]

    @classmethod
    def of(cls, model: NgramTables) -> Self:
        """Words lose their case, and of an n-gram that is then repeated, the likeliest entry counts."""
        hashed = word_keys(map(fold_word, model.vocabulary))
        columns = ((reduce(extended, hashed[words].T), *values) for words, *values in model.tables)
        keys, probabilities, backoffs = map(np.concatenate, zip(*columns, strict=True))
        ranked = np.argsort(-probabilities, kind="stable")
        distinct, first = np.unique(keys[ranked], return_index=True)
        values = (column[ranked[first]].astype(np.float32) for column in (probabilities, backoffs))
        return cls(len(model.tables), distinct, *values)

    def save(self, file: Path) -> None:
        with file.open("wb") as stream:
            np.savez(stream, allow_pickle=False, **vars(self))

    def score(self, words: Sequence[str]) -> WordScores:
        sentence = word_keys([START, *words, END])
        known = locate(self.keys, sentence)[1]
        keys = sentence = np.where(known, sentence, word_keys([UNKNOWN]))
        scores = self.probabilities[locate(self.keys, keys)[0]].astype(float)
        for length in range(1, min(self.order, len(sentence))):
            context, has_context = locate(self.keys, keys[:-1])
            keys = extended(keys[:-1], sentence[length:])
            places, found = locate(self.keys, keys)
            backed_off = scores[length:] + has_context * self.backoffs[context]
            scores[length:] = np.where(found, self.probabilities[places], backed_off)
        return list(zip(scores[1:].tolist(), (~known[1:]).tolist(), strict=True))


class KenLM:
    def __init__(self, file: Path) -> None:
        try:
            import kenlm
        except ImportError:
            raise UserError(f"{file} is a KenLM binary. Give its ARPA file, or install KenLM: make kenlm") from None
        config = kenlm.Config()
        config.show_progress = False
        self._model = kenlm.Model(str(file), config)

    def score(self, words: Sequence[str]) -> WordScores:
        spelled = (next((f for f in (word, word.upper(), word.title()) if f in self._model), word) for word in words)
        return [(math.log(10) * score, unknown) for score, _, unknown in self._model.full_scores(" ".join(spelled))]


def is_kenlm(file: Path) -> bool:
    with file.open("rb") as stream:
        return stream.read(len(KENLM_MAGIC)) == KENLM_MAGIC


class NgramModel:
    def __init__(self, file: Path) -> None:
        try:
            self._model = KenLM(file) if is_kenlm(file) else _load(file)
        except UserError:
            raise
        except Exception as error:  # numpy passes on the errors of zipfile
            raise UserError(f"{file} does not load ({error}). Copy it again.") from None

    def __call__(self, text: str) -> float:
        """The log of the text's probability as a sentence, in any case and punctuation."""
        words = split_words(text)
        scored = zip([*words, ""], self._model.score(words), strict=True)
        return sum(score - unknown * LETTER_COST * len(word) for word, (score, unknown) in scored)


def _load(file: Path) -> Ngrams:
    with np.load(file) as stored:
        return Ngrams(int(stored["order"]), stored["keys"], stored["probabilities"], stored["backoffs"])
