"""Whisper's token sequences, built as faster-whisper builds them when it decodes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tokenizers
from faster_whisper.tokenizer import Tokenizer

from ..core.window import MAX_TOKENS, PRINTABLE_TOKENS
from .step import IGNORED

TIMESTAMPS_A_SECOND = 50
MULTILINGUAL_VOCABULARY = 51865  # tokens, at least; English-only models have one fewer


@dataclass(frozen=True)
class Label:
    """What the decoder is fed, and at each position the token that it should predict, or IGNORED."""

    inputs: list[int]
    targets: list[int]


class Vocabulary:
    """A checkpoint's tokenizer."""

    def __init__(self, tokenizer_file: Path, size: int) -> None:
        self.multilingual = size >= MULTILINGUAL_VOCABULARY
        self._tokenizer = tokenizers.Tokenizer.from_file(str(tokenizer_file))
        self.special = Tokenizer(self._tokenizer, multilingual=False)

    def encode(self, text: str) -> list[int]:
        """A transcript, with the leading space that Whisper puts before every segment."""
        return list(self.special.encode(f" {text}")) if text else []

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self.special.decode(tokens)).strip()

    def knows(self, language: str) -> bool:
        return self._tokenizer.token_to_id(f"<|{language}|>") is not None if self.multilingual else language == "en"

    def timestamp(self, seconds: float) -> int:
        return int(self.special.timestamp_begin + round(seconds * TIMESTAMPS_A_SECOND))

    def prefix(self, language: str, *, timed: bool) -> list[int]:
        """The tokens that decoding starts from."""
        start = Tokenizer(self._tokenizer, self.multilingual, "transcribe", language).sot_sequence
        return [*start] if timed else [*start, self.special.no_timestamps]

    def label(
        self, body: Sequence[int], language: str, *, timed: bool, speech: bool, prompt: Sequence[int] = ()
    ) -> Label:
        """The label for a window. Only the language (or "no speech"), the body and the end carry loss."""
        prefix = self.prefix(language, timed=timed)
        room = min(PRINTABLE_TOKENS, MAX_TOKENS - len(prefix) - len(body)) - 1
        context = [self.special.sot_prev, *prompt[-room:]] if prompt and room > 0 else []
        targets = [IGNORED] * (len(context) + len(prefix) - 1) + [*body, self.special.eot]
        if self.multilingual:
            targets[len(context)] = prefix[1] if speech else self.special.no_speech
        return Label([*context, *prefix, *body], targets)
