"""Decoding windows into segments with a CTC model."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean

import numpy as np

from ...core.alphabet import BLANK, FRAME_SECONDS, SPACE, Alphabet
from ...core.audio import Audio
from ..backends.base import Floats
from ..options import DecodingOptions
from ..scorers.base import combine
from ..search import Decoded, lacks_speech
from ..transcript import Segment, Word
from ..windows import SEGMENT_SECONDS, Window
from .alignment import timed_words
from .backend import CtcBackend
from .prefix_search import prefix_search

PREFIXES_A_BEAM = 4  # where a scorer takes part. Prefixes differ by a letter, so more are kept than Whisper needs
MIN_LOG_PROBABILITY = -0.5  # a mean over the symbols, below which a segment is in doubt
WORD_PAUSE = 0.5  # seconds without a symbol, which no word holds
LEAD, TAIL = 0.1, 0.2  # seconds that a segment starts before its first symbol, and ends after its last


@dataclass(frozen=True)
class CtcSearch:
    backend: CtcBackend
    options: DecodingOptions
    alphabet: Alphabet
    outputs: dict[str, Floats] | None  # the network's, by a hash of the audio, if they are to be kept

    def sketch(self, window: Window) -> Window:
        return window

    def decode(self, windows: Sequence[Window]) -> list[Decoded]:
        return [self._decode(window) for window in windows]

    def _decode(self, window: Window) -> Decoded:
        excerpt, (language, *_), options = window.excerpt, window.languages, self.options
        log_probabilities = spaced_at_pauses(self._log_probabilities(excerpt.audio))
        scorers = [one.scorer(self.alphabet, language) for one in options.steering]
        width = options.beam_size * (PREFIXES_A_BEAM if scorers else 1)
        best, *others = prefix_search(log_probabilities, combine(scorers), width)[: options.beam_size]
        words = [*map(excerpt.place_word, timed_words(log_probabilities, best.symbols, self.alphabet))]
        if not words or (_log_probability(words) < MIN_LOG_PROBABILITY and options.vad and lacks_speech(window)):
            return [Segment("", *excerpt.place(0, excerpt.seconds), language)]
        runs = list(_readable(words))
        # Segments share the pauses between them.
        middles = [(one[-1].end + other[0].start) / 2 for one, other in pairwise(runs)]
        edges = [excerpt.spans[0][0], *middles, excerpt.spans[-1][1]]
        segments = [self._segment(run, edges[n], edges[n + 1], language) for n, run in enumerate(runs)]
        if len(segments) > 1:
            return segments
        listed = tuple((self.alphabet.decode(one.symbols), one.score - best.score) for one in others if one.symbols)
        return [replace(segments[0], alternatives=listed)]

    def _segment(self, words: Sequence[Word], earliest: float, latest: float, language: str) -> Segment:
        text, log_probability = "".join(word.text for word in words), _log_probability(words)
        times = max(words[0].start - LEAD, earliest), min(words[-1].end + TAIL, latest)
        timed, doubtful = tuple(words) if self.options.word_times else (), log_probability < MIN_LOG_PROBABILITY
        return Segment(text, *times, language, timed, doubtful=doubtful, log_probability=log_probability)

    def _log_probabilities(self, audio: Audio) -> Floats:
        if self.outputs is None:
            return self.backend.log_probabilities(audio)
        if (key := hashlib.sha256(audio.tobytes()).hexdigest()) not in self.outputs:
            self.outputs[key] = self.backend.log_probabilities(audio)
        return self.outputs[key]


def spaced_at_pauses(log_probabilities: Floats) -> Floats:
    """Put a space into each long pause, which a model that was trained on single utterances may not do."""
    written, spaced = np.flatnonzero(log_probabilities.argmax(1) != BLANK), log_probabilities.copy()
    middles = ((written[:-1] + written[1:]) // 2)[np.diff(written) * FRAME_SECONDS > WORD_PAUSE]
    spaced[middles[:, None], [BLANK, SPACE]] = log_probabilities[middles[:, None], [SPACE, BLANK]]
    return spaced


def _log_probability(words: Sequence[Word]) -> float:
    return fmean([math.log(word.confidence or 1) for word in words], [len(word.text) for word in words])


def _readable(words: Sequence[Word]) -> Iterator[Sequence[Word]]:
    """Cut the words at their longest and most central pauses, until each run fits a subtitle."""
    if len(words) < 2 or words[-1].end - words[0].start <= SEGMENT_SECONDS:
        yield words
        return
    pauses = np.array([after.start - before.end for before, after in pairwise(words)])
    cut = 1 + int(np.argmax((pauses + 0.01) * np.sin(np.linspace(0, np.pi, len(words) + 1)[1:-1])))
    yield from _readable(words[:cut])
    yield from _readable(words[cut:])
