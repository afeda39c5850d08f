"""Where Whisper may write a timestamp, and where it must."""

from collections.abc import Sequence

import numpy as np

from .base import Floats
from .beam_search import NEVER, Candidates

LATEST_START = 50  # the first timestamp is within a second


def with_timestamps(
    text: Candidates, ending: Floats, times: Floats, written: Sequence[Sequence[int]], end: int, first: int, count: int
) -> Candidates:
    """Add each beam's best `count` timestamps to its candidates, and drop those that the rules forbid.

    `ending` and `times` are the logits of the `end` token and of the timestamps, whose tokens start at `first`, on the
    scale on which text and the end sum to one. Timestamps start the text, come in pairs within it, and never go back.
    """
    earliest, latest, may_write = np.array([_allowed(tokens, first, times.shape[1]) for tokens in written]).T[..., None]
    places = np.arange(times.shape[1])
    times = np.where((earliest <= places) & (places <= latest), times, NEVER)
    peak = times.max(axis=1, keepdims=True)
    any_time = peak + np.log(np.exp(times - peak).sum(axis=1, keepdims=True))

    ending = ending[:, None] if written[0] else np.full_like(peak, NEVER)
    words = np.where(may_write & (text.tokens != end), text.log_probabilities, NEVER)
    is_forced = any_time > np.maximum(words.max(axis=1, keepdims=True), ending)  # timestamps together beat all else
    total = np.logaddexp(any_time, np.where(is_forced, NEVER, np.where(may_write, np.float32(0), ending)))
    best = np.argpartition(-times, count, axis=1)[:, :count]
    logits = np.hstack([np.where(is_forced, NEVER, np.hstack([words, ending])), np.take_along_axis(times, best, 1)])
    tokens = np.hstack([np.where(text.tokens == end, 0, text.tokens), np.full(ending.shape, end), first + best])
    return Candidates(tokens, logits - total)


def _allowed(tokens: Sequence[int], first: int, count: int) -> tuple[int, int, bool]:
    """Return the earliest and the latest timestamp that may follow the tokens, and whether text may."""
    if not tokens:
        return 0, LATEST_START, False
    if tokens[-1] < first:
        return next(token for token in reversed(tokens) if token >= first) - first + 1, count, True
    opens_text = len(tokens) == 1 or tokens[-2] >= first
    return (count, count, True) if opens_text else (tokens[-1] - first, count, False)
