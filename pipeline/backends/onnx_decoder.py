"""The decoder's graph on one batch of windows, with its caches of keys and values."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession

from .base import Floats
from .beam_search import NEVER, Beam

Integers = NDArray[np.int64]


class Prediction(NamedTuple):
    """The next token, in a row for each place that was asked for."""

    text: Floats  # log-probabilities among the text tokens and the end token, after the penalty on their logits
    likeliest: Integers  # the best of those tokens
    special: Floats  # the logits of all later tokens, on the scale of `text`


class Decoder:
    """`memory` has each layer's keys and values of the windows, with an attention `bias` for each position.

    A prediction lists the `count` likeliest tokens.
    """

    def __init__(self, session: InferenceSession, memory: list[Floats], bias: Floats, count: int) -> None:
        windows, heads, _, width = memory[0].shape
        self._session, self._memory, self._fixed = session, memory, {"bias": bias, "count": np.array([count])}
        self._past = [np.empty((windows, heads, 0, width), np.float32)] * len(memory)
        self._ancestors: Floats = np.empty((windows, 1, 0), np.float32)  # for each beam, its mask over the cache
        self._position = 0  # of the last token that was read

    def start(self, prompts: Sequence[list[int]], asked: list[int], penalties: Floats) -> Prediction:
        """Read the prompts, and predict after the places that are `asked` for in each, with a penalty for each."""
        windows, length = len(prompts), len(prompts[0])
        causal = np.tile(np.triu(np.full((length, length), NEVER), 1), (windows, 1, 1))
        rows = (length * np.arange(windows)[:, None] + asked).ravel()
        self._ancestors, self._position = causal[:, -1:], length - 1
        return self._run(np.array(prompts), np.arange(length), causal, rows, np.tile(penalties, (windows, 1)))

    def step(self, beams: Sequence[Sequence[Beam]], kept: Sequence[int], penalty: Floats) -> Prediction:
        """Read each beam's last token. The memory of windows that are not `kept` is overwritten."""
        if len(kept) < len(self._ancestors):
            self._memory, self._past = ([_keep(one, kept) for one in cache] for cache in (self._memory, self._past))
        tokens = np.array([[beam.tokens[-1] for beam in own] for own in beams])
        inherited = self._ancestors[np.array(kept)[:, None], [[beam.parent for beam in own] for own in beams]]
        itself = np.tile(NEVER * (1 - np.eye(len(beams[0]), dtype=np.float32)), (len(beams), 1, 1))
        self._ancestors, self._position = np.concatenate([inherited, itself], axis=2), self._position + 1
        return self._run(tokens, np.array([self._position]), self._ancestors, np.arange(tokens.size), penalty[None])

    def branch(self, tokens: list[int], positions: list[int], masks: Floats, penalty: Floats) -> Prediction:
        """Read tokens of one window, each at its own position and with its own mask over the cache and these tokens."""
        return self._run(np.array([tokens]), np.array(positions), masks[None], np.arange(len(tokens)), penalty[None])

    def _run(self, tokens: Integers, positions: Integers, mask: Floats, asked: Integers, penalty: Floats) -> Prediction:
        feed = {"tokens": tokens, "positions": positions, "mask": mask[:, None], "asked": asked, "penalty": penalty}
        for number, (past, memory) in enumerate(zip(self._past, self._memory, strict=True)):
            feed |= {f"past{number}": past, f"memory{number}": memory}
        text, likeliest, special, *self._past = self._session.run(None, feed | self._fixed)
        return Prediction(text, likeliest, special)


def _keep(cache: Floats, kept: Sequence[int]) -> Floats:
    for row, source in enumerate(kept):
        if row != source:
            cache[row] = cache[source]
    return cache[: len(kept)]
