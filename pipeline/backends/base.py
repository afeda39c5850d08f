"""The interface of a backend for Whisper: a runtime that encodes windows and searches for their text."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.audio import Audio
from ...core.tokens import Tokens
from ...core.window import FRAME_STEP, FULL_FRAMES, MAX_TOKENS, SAMPLE_RATE
from ..scorers.base import Scorer
from ..spellings import Spellings
from ..transcript import Word
from .runtime import Runtime

Floats = NDArray[np.float32]
Spotted = dict[tuple[str, int], float]  # the probability that a term follows so many tokens of a text


class Hypothesis(NamedTuple):
    tokens: list[int]
    log_probability: float  # Whisper's own, as a mean over the tokens
    no_speech: float  # the probability
    others: tuple[tuple[list[int], float], ...] = ()  # the rest of the N-best list, with log-odds against this
    gain: float = 0.0  # from the scorers, as a mean over the tokens

    @property
    def confidence(self) -> float:
        """The log-probability, with what the scorers add in its support."""
        return self.log_probability + max(self.gain, 0)


@dataclass
class States:
    """The encoder's output for a batch of windows."""

    values: Any  # (windows, positions, width): an array, or CTranslate2's view of the device's memory
    counts: Floats | None = None  # in a sketched window, how many positions of a 30 s window each one stands for
    memory: list[Floats] = field(default_factory=list)  # the decoder's keys and values, until a search uses them up

    def as_array(self) -> Floats:
        if isinstance(self.values, np.ndarray):
            return self.values
        import ctranslate2

        return np.array(self.values.to(ctranslate2.DataType.float32).to_device(ctranslate2.Device.cpu))

    def window(self, row: int) -> States:
        return States(self.as_array()[row : row + 1], self.counts)


class Backend(Runtime):
    def __init__(self, folder: Path, tokens: Tokens, *, many: bool) -> None:
        super().__init__(folder / "model.bin", many=many)
        self.tokens = tokens

    @abstractmethod
    def encode(self, audios: Sequence[Audio], frames: int, *, sketched: bool = False) -> States:
        """Encode each audio in a window of so many frames. If `sketched`, a few more stand for the rest of 30 s."""

    def sketched_frames(self, audio: Audio) -> int | None:
        """Return how many frames of a sketched window are exact, or None if the audio needs a true 30 s window."""
        return None

    def encode_padded(self, audio: Audio) -> States:
        """Encode one 30 s window, which is sketched if it can be."""
        frames = self.sketched_frames(audio)
        return self.encode([audio], frames or FULL_FRAMES, sketched=bool(frames))

    @abstractmethod
    def align(self, states: States, audio: Audio, language: str, tokens: list[int]) -> list[Word]:
        """Return the timed words of one window, from the decoder's cross-attention."""

    def detect(self, states: States, candidates: Sequence[Sequence[str]]) -> list[str]:
        """Return each window's likeliest language among its candidates, or among all if it has none."""
        if all(len(languages) == 1 for languages in candidates):
            return [languages[0] for languages in candidates]
        owners = {token: language for language, token in self.tokens.stand_ins.items()}
        found = []
        for ranking, languages in zip(self._rank_languages(states), candidates, strict=True):
            names = {self.tokens.token_of(language): language for language in languages} or owners
            codes = (token[2:-2] for token in ranking)
            found.append(next(names.get(code, code) for code in codes if code in names or not languages))
        return found

    def generate(
        self,
        states: States,
        prompts: Sequence[list[int]],
        beam_size: int,
        limit: int,
        banned: Sequence[int] = (),
        scorers: Sequence[Scorer] = (),
    ) -> list[Hypothesis]:
        """Run a beam search for at most `limit` tokens after each prompt. Nothing is sampled.

        The prompts are equally long. `scorers` has one for each, or none.
        """
        return self._search(states, prompts, beam_size, min(limit, MAX_TOKENS - len(prompts[0])), banned, scorers)

    def spot(self, states: States, prompt: list[int], text: list[int], spellings: Spellings) -> Spotted:
        """Search one window for terms. Like scorers, that needs a backend with our own search."""
        raise NotImplementedError

    def warm_up(self) -> None:
        silence = np.zeros(SAMPLE_RATE // 4, np.float32)
        frames = self.sketched_frames(silence)
        states = self.encode([silence], frames or FRAME_STEP, sketched=bool(frames))
        self.generate(states, [self.tokens.prefix("en", timed=False)], 1, 2)

    @abstractmethod
    def _rank_languages(self, states: States) -> list[list[str]]:
        """Return, for each window, Whisper's language tokens from the likeliest down."""

    @abstractmethod
    def _search(
        self,
        states: States,
        prompts: Sequence[list[int]],
        beam_size: int,
        limit: int,
        banned: Sequence[int],
        scorers: Sequence[Scorer],
    ) -> list[Hypothesis]: ...
