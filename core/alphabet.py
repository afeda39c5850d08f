"""The alphabet of a CTC model, and the form in which such a model writes text."""

import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import regex

from .errors import UserError
from .files import write_text
from .text import lower, printed
from .window import SAMPLE_RATE

BLANK, SPACE = 0, 1  # their places in every alphabet
FRAME_SAMPLES = 320  # a CTC model gives one distribution over its alphabet for each so many samples
FRAME_SECONDS = FRAME_SAMPLES / SAMPLE_RATE
FILE_NAMES = {"": "<blk>", " ": "▁"}  # as sherpa-onnx writes the blank and the space
_LETTER = r"[\p{L}\p{M}\p{N}\p{Sc}%]"
_WORD = regex.compile(rf"{_LETTER}+(?:(?:['\-\u200c\u200d]|(?<=\d)[.,:](?=\d)){_LETTER}+)*")


def spoken_form(text: str, language: str) -> str:
    """Return the text as a CTC model writes it: in lower case, and with punctuation only inside words."""
    return unicodedata.normalize("NFC", " ".join(_WORD.findall(lower(printed(text), language).replace("’", "'"))))


@dataclass(frozen=True)
class Alphabet:
    """The blank, the space, and then the letters."""

    letters: tuple[str, ...]

    @classmethod
    def of(cls, texts: Iterable[str]) -> Self:
        """Every diacritic is a symbol of its own, so that one tone mark is learnt from all the vowels that bear it."""
        found = {letter for text in texts for letter in unicodedata.normalize("NFD", text)}
        return cls(tuple(sorted(found - {" "})))

    @classmethod
    def read(cls, file: Path) -> Self:
        lines = file.read_text(encoding="utf-8", errors="replace").splitlines()
        names = [line.removesuffix(f" {place}") for place, line in enumerate(lines)]
        if names[:2] != [*FILE_NAMES.values()]:
            raise UserError(f"{file} is damaged. Copy it again.")
        return cls(tuple(names[2:]))

    def write(self, file: Path) -> None:
        write_text(file, "".join(f"{FILE_NAMES.get(one, one)} {place}\n" for place, one in enumerate(self.symbols)))

    @cached_property
    def symbols(self) -> tuple[str, ...]:
        return "", " ", *self.letters

    @cached_property
    def places(self) -> dict[str, int]:
        return {symbol: place for place, symbol in enumerate(self.symbols)}

    @property
    def end(self) -> int:
        """The number that tells a scorer that the text has ended."""
        return len(self.symbols)

    def covers(self, text: str) -> bool:
        return all(symbol in self.places for symbol in self._split(text))

    def encode(self, text: str) -> list[int]:
        """Return the symbols of a text in its spoken form, without those that the alphabet lacks."""
        return [self.places[symbol] for symbol in self._split(text) if symbol in self.places]

    def decode(self, symbols: Sequence[int]) -> str:
        return unicodedata.normalize("NFC", " ".join("".join(self.symbols[symbol] for symbol in symbols).split()))

    def bytes_of(self, symbol: int) -> bytes:
        return self.symbols[symbol].encode()

    def _split(self, text: str) -> str:
        """Other people's models may have a letter and its diacritic as one symbol."""
        return "".join(one if one in self.places else unicodedata.normalize("NFD", one) for one in text)
