"""Labels: the token sequences that the decoder learns from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.tokens import Tokens
from ...core.window import MAX_TOKENS, PRINTABLE_TOKENS
from .loss import IGNORED


class SoftLabel(NamedTuple):
    """A teacher's k likeliest tokens at each position of a text, and their probabilities. Both are (positions, k)."""

    tokens: NDArray[np.int64]
    probabilities: NDArray[np.float32]


@dataclass(frozen=True)
class Label:
    """What the decoder is fed, and at each position the token that it should predict, or IGNORED."""

    inputs: list[int]
    targets: list[int]


class LabelTokenizer(Tokens):
    def label(
        self, body: Sequence[int], language: str, *, timed: bool, speech: bool, prompt: Sequence[int] = ()
    ) -> Label:
        """Label a window. Loss falls on the language or no-speech token, the body and the end token."""
        prefix = self.prefix(language, timed=timed)
        room = min(PRINTABLE_TOKENS, MAX_TOKENS - len(prefix) - len(body)) - 1
        context = [self.special.sot_prev, *prompt[-room:]] if prompt and room > 0 else []
        targets = [IGNORED] * (len(context) + len(prefix) - 1) + [*body, self.special.eot]
        # Decoders read the probability of no speech after the start token, with or without languages.
        if not speech:
            targets[len(context)] = self.special.no_speech
        elif len(prefix) > 1:
            targets[len(context)] = prefix[1]
        return Label([*context, *prefix, *body], targets)
