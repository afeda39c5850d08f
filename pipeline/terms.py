"""A vocabulary: read from a file, given as a prompt, and found in text."""

from collections.abc import Sequence
from pathlib import Path

import regex

from ..core.errors import UserError
from ..core.progress import note
from ..core.text import UNSPACED
from ..core.tokens import Tokens

PROMPT_TOKENS = 160  # the longest prompt in training
_PIECE = regex.compile(rf"{UNSPACED}|(?:(?!{UNSPACED})\w)+")


def read_vocabulary(path: Path | None) -> list[str]:
    """The terms of a file with one on each line; none without a file."""
    if path is None:
        return []
    from ..core.tables import read_lines  # a tenth of the time that one clip takes from the command line

    terms = [line.strip() for line in read_lines(path) if line.strip() and not line.startswith("#")]
    if not terms:
        raise UserError(f"The vocabulary {path} has no terms. Write one on each line.")
    return terms


def prompt_of(terms: Sequence[str], tokens: Tokens) -> list[int]:
    """The tokens that go before the start token: as many of the first terms as fit."""
    prompt: list[int] = []
    for count, term in enumerate(terms):
        # A term that is spelled like a special token is left out of the prompt.
        more = [token for token in tokens.encode(term) if token < tokens.special.eot]
        more = [*tokens.special.encode(","), *more] if prompt else more
        if len(prompt) + len(more) > PROMPT_TOKENS:
            note(f"Only the first {count} of {len(terms)} vocabulary terms fit in the prompt.")
            break
        prompt += more
    return [tokens.special.sot_prev, *prompt] if prompt else []


class TermFinder:
    def __init__(self, terms: Sequence[str]) -> None:
        self._terms = {pieces: term for term in reversed(terms) if (pieces := _pieces(term))}
        self._sizes = sorted(set(map(len, self._terms)), reverse=True)

    def __call__(self, text: str) -> str | None:
        """The term with the most words that the text holds, in any case; of two such, the one said first."""
        pieces = _pieces(text) if self._terms else ()
        runs = (pieces[first : first + size] for size in self._sizes for first in range(len(pieces) - size + 1))
        return next((self._terms[run] for run in runs if run in self._terms), None)


def _pieces(text: str) -> tuple[str, ...]:
    return tuple(_PIECE.findall(text.casefold()))
