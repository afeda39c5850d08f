"""The interface of a scorer, which adds to a model's log-probabilities in the beam search."""

from collections.abc import Sequence
from typing import Any, Protocol

from ...core.alphabet import Alphabet
from ...core.tokens import Tokens

State = Any  # what a scorer remembers of a hypothesis
Symbols = Tokens | Alphabet  # what a model writes with


class Scorer(Protocol):
    """Scores hypotheses in one language, a token at a time. Threads share it, so its states are immutable."""

    start: State
    reach: float  # nats behind the best extension, beyond which a token is not worth scoring

    def advance(self, state: State, token: int) -> tuple[float, State]:
        """Return the gain in nats of the next token, which may be a timestamp or the end, and the state after it."""


class Combined:
    """The sum of several scorers, or of none."""

    def __init__(self, scorers: Sequence[Scorer]) -> None:
        self._scorers = scorers
        self.start, self.reach = tuple(one.start for one in scorers), sum(one.reach for one in scorers)

    def advance(self, state: State, token: int) -> tuple[float, State]:
        steps = [scorer.advance(own, token) for scorer, own in zip(self._scorers, state, strict=True)]
        return sum(gain for gain, _ in steps), tuple(after for _, after in steps)


def combine(scorers: Sequence[Scorer]) -> Scorer:
    return scorers[0] if len(scorers) == 1 else Combined(scorers)


class Steering(Protocol):
    """A text or a vocabulary with its weight."""

    @property
    def fingerprint(self) -> str:
        """A hash of all that its gains depend on."""

    def scorer(self, tokens: Symbols, language: str) -> Scorer: ...
