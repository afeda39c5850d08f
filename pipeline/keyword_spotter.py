"""Keyword spotting: a small network that finds terms in the encoder's states, where noise garbles the text."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import UserError
from ..core.files import file_digest

STACKED = 3  # encoder positions that make one step of 60 ms
TAPS, GAPS = 3, (1, 2, 4)  # of each layer, and the steps between them: a score draws on 0.9 s
KEPT = 4  # terms for each window

Array = Any  # numpy's when serving, and torch's in training
Spotted = tuple[tuple[str, float], ...]  # terms, with the log of their odds against none


def term_scores(states: Array, weights: Mapping[str, Array], drop: Callable[[Array], Array] = lambda x: x) -> Array:
    """From states of (windows, positions, width), each term's log-odds against none at each step."""
    windows, positions, width = states.shape
    steps = positions // STACKED
    stacked = ((states - weights["mean"]) / weights["spread"])[:, : steps * STACKED]
    hidden = (drop(stacked.reshape(windows, steps, STACKED * width)) @ weights["in"]).clip(min=0)
    for layer, gap in enumerate(GAPS):
        # The window wraps around, which needs no padding, and its ends are silent.
        around = hidden[:, (np.arange(steps)[:, None] + gap * (np.arange(TAPS) - TAPS // 2)) % steps]
        hidden = hidden + (drop(around.reshape(windows, steps, -1)) @ weights[f"layer{layer}"]).clip(min=0)
    return hidden @ weights["out"] + weights["bias"]


class KeywordSpotter:
    def __init__(self, file: Path) -> None:
        try:
            self._weights, self.fingerprint = dict(np.load(file)), file_digest(file)
            self._terms: list[str] = self._weights["terms"].tolist()
        except Exception as error:  # numpy passes on the errors of zipfile
            raise UserError(f"{file} does not load ({error}). Copy or export the model again.") from None

    def __call__(self, states: NDArray[np.float32]) -> Spotted:
        """Return the likeliest terms in one window, with their log-odds against no term."""
        scores = term_scores(states[None], self._weights)[0].max(axis=0)
        return tuple((self._terms[index], float(scores[index])) for index in np.argsort(-scores)[:KEPT])
