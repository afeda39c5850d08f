"""Keyword spotting with Whisper's own decoder: how likely it finds each term, anywhere in what it heard.

A beam search keeps a term only while that is among the five best texts. Here, the best text is read again, and at each
of its words a search branches off through the terms' spellings. A term's probability is the sum over those branches.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from ...core.text import UNSPACED
from ...core.tokens import Tokens
from ...core.window import MAX_TOKENS
from ..spellings import ROOT, Spellings
from .base import Floats, Spotted
from .beam_search import NEVER
from .onnx_decoder import Decoder

WIDTH = 12  # branches that go on at each step
LEAST = -16.0  # the log-probability under which a branch is dropped
FOLLOWING_TOKENS = 8  # the likeliest after a term, which show whether its last word goes on
_IN_WORD = regex.compile(rf"(?!{UNSPACED})\w")


class Branch(NamedTuple):
    log_probability: float
    node: bytes
    place: int  # how many tokens of the text come before the term
    position: int  # of its next token, in the decoder
    mask: Floats  # over the decoder's cache
    token: int = 0  # its last


def spot_terms(
    decoder: Decoder, prompt: list[int], text: list[int], spellings: Spellings, tokens: Tokens, penalty: Floats
) -> Spotted:
    """Return the probability that a term follows the first tokens of the text, for each term and count of them."""
    length, found = len(prompt) + len(text), defaultdict[tuple[str, int], float](float)
    predicted = decoder.start([prompt + text], [*range(len(prompt) - 1, length)], penalty[None])
    masks = np.triu(np.full((length, length), NEVER), 1)[len(prompt) - 1 :]
    branches = [Branch(0.0, ROOT, place, len(prompt) + place, mask) for place, mask in enumerate(masks)]
    # A term starts with a space, unless no word is open: at the start, after an apostrophe, or in Chinese.
    is_open = [bool(_IN_WORD.match(tokens.decode(text[max(0, n - 3) : n])[-1:])) for n in range(len(text) + 1)]
    while True:
        grown: list[Branch] = []
        for branch, scores, likeliest in zip(branches, predicted.text, predicted.likeliest, strict=True):
            if term := spellings.terms.get(branch.node):
                ends = 1 - _goes_on(scores, likeliest, tokens) if _IN_WORD.match(term[-1]) else 1.0
                found[term, branch.place] += math.exp(branch.log_probability) * max(ends, 0.0)
            if branch.position < MAX_TOKENS:
                grown += _grown(branch, scores, spellings, is_spaced=branch.node == ROOT and is_open[branch.place])
        if not (grown := sorted(grown, key=lambda one: -one.log_probability)[:WIDTH]):
            return found
        masks = np.concatenate([[one.mask for one in grown], NEVER * (1 - np.eye(len(grown), dtype=np.float32))], 1)
        predicted = decoder.branch([one.token for one in grown], [one.position - 1 for one in grown], masks, penalty)
        branches = [one._replace(mask=mask) for one, mask in zip(grown, masks, strict=True)]


def _grown(branch: Branch, scores: Floats, spellings: Spellings, *, is_spaced: bool) -> list[Branch]:
    """Return the branch's likeliest continuations. With `is_spaced`, they must start a word."""
    own = spellings.branches(branch.node)
    totals = np.where(own.is_spaced | (not is_spaced), branch.log_probability + scores[own.tokens], NEVER)
    return [
        Branch(float(totals[n]), own.nodes[n], branch.place, branch.position + 1, branch.mask, int(own.tokens[n]))
        for n in np.argsort(-totals)[:WIDTH]
        if totals[n] > LEAST
    ]


def _goes_on(scores: Floats, likeliest: Sequence[int], tokens: Tokens) -> float:
    """Return the probability that the next token lengthens the word, as "er" does "crack"."""
    text = (token for token in likeliest if token < tokens.special.eot)
    return sum(math.exp(scores[t]) for t in text if _IN_WORD.match(tokens.bytes_of(t).decode(errors="ignore")))
