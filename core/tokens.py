"""Whisper's tokens, as faster-whisper uses them when it decodes."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import tokenizers
from faster_whisper.tokenizer import Tokenizer

from .errors import UserError

TIMESTAMPS_A_SECOND = 50
ENGLISH_ONLY_END = 50256  # multilingual models have one text token more

# In the vocabulary, a byte that is no visible letter of Latin-1 is written as one of the letters from U+0100 on.
_BYTES = dict(enumerate([*range(0x21), *range(0x7F, 0xA1), 0xAD], 0x100))
_LETTERS = {byte: letter for letter, byte in _BYTES.items()}
_parse = lru_cache(maxsize=2)(tokenizers.Tokenizer.from_buffer)  # a run meets the same file many times


class Tokens:
    """A model's tokenizer. `stand_ins` maps each language that the model lacks to the one whose token it uses."""

    def __init__(self, tokenizer_file: Path, stand_ins: Mapping[str, str] | None = None) -> None:
        self.stand_ins = dict(stand_ins or {})
        try:
            self.tokenizer = _parse(tokenizer_file.read_bytes())
        except Exception as error:  # the library has no error class of its own
            raise UserError(f"{tokenizer_file} is damaged ({error}). Copy it again.") from None
        self.special = Tokenizer(self.tokenizer, multilingual=False)
        self.end = int(self.special.eot)
        self.multilingual = bool(self.end != ENGLISH_ONLY_END)

    def encode(self, text: str) -> list[int]:
        """Tokenize a transcript, with the leading space that Whisper puts before every segment."""
        return list(self.special.encode(f" {text}")) if text else []

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self.special.decode(tokens)).strip()

    def bytes_of(self, token: int) -> bytes:
        """Return a text token's UTF-8, which may start or end within a letter."""
        return str(self.tokenizer.id_to_token(token)).translate(_BYTES).encode("latin-1")

    def token_with(self, written: bytes) -> int | None:
        """Return the text token that has this UTF-8, if there is one."""
        token: int | None = self.tokenizer.token_to_id(written.decode("latin-1").translate(_LETTERS))
        return token

    def add_stand_ins(self, stand_ins: Mapping[str, str]) -> None:
        """A language that has a stand-in already keeps it."""
        self.stand_ins = {**stand_ins, **self.stand_ins}

    def token_of(self, language: str) -> str:
        return self.stand_ins.get(language, language)

    def knows(self, language: str) -> bool:
        token = self.token_of(language)
        return self.tokenizer.token_to_id(f"<|{token}|>") is not None if self.multilingual else token == "en"

    def timestamp(self, seconds: float) -> int:
        return int(self.special.timestamp_begin + round(seconds * TIMESTAMPS_A_SECOND))

    def seconds(self, token: int) -> float | None:
        """Return the time that a timestamp token stands for, or None for any other token."""
        return (token - first) / TIMESTAMPS_A_SECOND if token >= (first := int(self.special.timestamp_begin)) else None

    def speaking(self, language: str) -> Tokenizer:
        return Tokenizer(self.tokenizer, self.multilingual, "transcribe", self.token_of(language))

    def prefix(self, language: str, *, timed: bool) -> list[int]:
        """Return the tokens that decoding starts from. `timed` asks for timestamps."""
        start = self.speaking(language).sot_sequence
        return [*start] if timed else [*start, self.special.no_timestamps]
