"""All the ways in which Whisper's tokens can spell a vocabulary's terms, as a tree that grows where it is walked."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.files import digest
from ..core.tokens import Tokens
from .matching import inflections, words_of
from .scorers.words import CACHE_SIZE
from .vocabulary import Term, spoken_in

ROOT = b""
JOINERS = b"-", b"'", b" "  # tokens that may stand within a term, and spell none of its letters
MAX_INFLECTED_WORDS = 2  # at each end of a term
MAX_TOKEN_BYTES = 24


class Branches(NamedTuple):
    """The tokens that go on from a node."""

    tokens: NDArray[np.int64]
    nodes: list[bytes]
    is_spaced: NDArray[np.bool_]  # whether each one starts a word


class Spellings:
    """A node is the UTF-8 of the letters so far, without case or spaces. So "Snow boy" spells the term "snowboy"."""

    def __init__(self, terms: Sequence[Term], tokens: Tokens, language: str) -> None:
        self._tokens, self.terms = tokens, dict[bytes, str]()
        listed = [(term, words_of(spelling)) for term in spoken_in(terms, language) for spelling in term.spellings]
        for term, words in listed:
            self.terms.setdefault("".join(words).encode(), term.text)
        for term, words in listed:
            for letters in _inflected(words, term.language or language):
                self.terms.setdefault(letters.encode(), term.text)
        self._sorted = sorted(self.terms)
        self.branches = lru_cache(CACHE_SIZE)(self.branches)  # type: ignore[method-assign]

    def branches(self, node: bytes) -> Branches:
        first, stop = (bisect_left(self._sorted, bound) for bound in (node, node + b"\xff"))  # no UTF-8 has that byte
        rests = (letters[len(node) :][:MAX_TOKEN_BYTES] for letters in self._sorted[first:stop])
        starts = dict.fromkeys(rest[:length] for rest in rests for length in range(1, len(rest) + 1))
        pieces = {piece: [*_written(piece)] for piece in starts}
        if node != ROOT and node not in self.terms:
            pieces[b""] = [*JOINERS]
        found = [(self._tokens.token_with(one), node + piece, one) for piece, own in pieces.items() for one in own]
        known = [(token, after, written.startswith(b" ")) for token, after, written in found if token is not None]
        tokens, nodes, is_spaced = zip(*known, strict=True) if known else ((), (), ())
        return Branches(np.array(tokens, np.int64), list(nodes), np.array(is_spaced, bool))


@dataclass(frozen=True)
class SpottedTerms:
    """The terms that are looked for in each window."""

    terms: Sequence[Term]
    _spellings: dict[tuple[Tokens, str], Spellings] = field(default_factory=dict, init=False, compare=False)

    @property
    def fingerprint(self) -> str:
        return digest(self.terms)

    def spellings(self, tokens: Tokens, language: str) -> Spellings:
        if (key := (tokens, language)) not in self._spellings:
            self._spellings[key] = Spellings(self.terms, tokens, language)
        return self._spellings[key]


def _inflected(words: Sequence[str], language: str) -> Iterator[str]:
    """Inflect the first words or the last ones, as in "residui di colla" and "glue residues"."""
    for changed in (range(MAX_INFLECTED_WORDS), range(len(words) - MAX_INFLECTED_WORDS, len(words))):
        forms = (sorted(inflections(word, language)) if n in changed else [word] for n, word in enumerate(words))
        yield from map("".join, product(*forms))


def _written(piece: bytes) -> Iterator[bytes]:
    """Yield the letters in each case, with a space before them and without. A piece may end within a letter."""
    text = piece.decode(errors="surrogateescape")
    for cased in dict.fromkeys((text, text.capitalize(), text.upper())):
        yield (written := cased.encode(errors="surrogateescape"))
        yield b" " + written
