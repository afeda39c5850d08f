"""Finding a transcript's words in a long recording by a CTC model's forced alignment.

The model need not know the language: the words are romanized where its alphabet lacks their letters, and it is
enough that they fit the audio better than chance does.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import accumulate

import numpy as np
from anyascii import anyascii

from ...core.alphabet import BLANK, SPACE, Alphabet, spoken_form
from ...core.progress import progress
from ...core.text import spaced_words
from ...pipeline.backends.base import Floats
from ...pipeline.batching import ahead
from ...pipeline.ctc.alignment import Freedom, align_words
from ...pipeline.ctc.backend import CtcBackend
from ...pipeline.transcript import Word
from ...pipeline.vad import Span, find_speech
from ..clip import Clip
from .recognition import CHUNK_SECONDS, Recognition, pieces

PIECE_SECONDS = 60  # aligned at a time
WORST_LETTER = 7.0  # nats behind a frame's likeliest symbol, as a model is sure of wrong letters in a strange language
# An English model finds a letter of the right text about 3 nats less likely than its best, and of another about 5.
FREEDOM = Freedom(cost=30.0, bonus=3.0)
# The symbols that a piece is aligned with, before and after the last that was found. A minute has about 800.
BEHIND, AHEAD, MOST_AHEAD = 1500, 3000, 50_000


def romanized(word: str, language: str, alphabet: Alphabet) -> list[int]:
    """Spell a word in the alphabet, as nearly as that allows. Numerals and punctuation may leave no symbol."""
    spoken = spoken_form(word, language)
    letters = "".join(one if alphabet.covers(one) else anyascii(one).lower() for one in spoken)
    return [symbol for symbol in alphabet.encode(letters) if symbol != SPACE]


class TranscriptCursor:
    """Follows a transcript through consecutive pieces of its recording. While it is lost, it looks further ahead."""

    def __init__(self, words: Sequence[str], language: str, alphabet: Alphabet) -> None:
        spelt = [(word, own) for word in words if (own := romanized(word, language, alphabet))]
        self._words = [word for word, _ in spelt]
        self._symbols = [SPACE, *(symbol for _, own in spelt for symbol in (*own, SPACE))]
        self._spaces = np.array([0, *accumulate(len(own) + 1 for _, own in spelt)])  # before each word, and at the end
        self._reached, self._ahead = 0, AHEAD

    def find(self, log_probabilities: Floats, origin: float) -> list[Word]:
        """Return the words that are said in the next piece, which starts `origin` seconds into the file."""
        places = np.searchsorted(self._spaces, [self._reached - BEHIND, self._reached + self._ahead])
        first, last = self._spaces.take(places, mode="clip").tolist()
        aligned = align_words(_forgiving(log_probabilities), self._symbols[first : last + 1], FREEDOM)
        self._ahead = AHEAD if aligned else min(2 * self._ahead, MOST_AHEAD)
        self._reached = first + aligned[-1].symbols.stop if aligned else self._reached
        numbers = np.searchsorted(self._spaces, [first + one.symbols.start for one in aligned]) - 1
        pairs = zip(numbers, aligned, strict=True)
        return [Word(self._words[number], origin + one.start, origin + one.end) for number, one in pairs]


def _forgiving(log_probabilities: Floats) -> Floats:
    """Return each symbol's score against its frame's likeliest. The model's own word boundaries mean little."""
    scores: Floats = np.maximum(log_probabilities - log_probabilities.max(1, keepdims=True), -WORST_LETTER)
    scores[:, [BLANK, SPACE]] = scores[:, [BLANK, SPACE]].max(1, keepdims=True)
    return scores


def align_by_force(clip: Clip, backend: CtcBackend, alphabet: Alphabet) -> Recognition:
    """Return the clip's speech, and those words of its transcript that were found in it."""

    def listen(piece: Clip) -> tuple[list[Span], Floats | None]:
        speech = find_speech(audio := piece.read(), CHUNK_SECONDS)
        return speech, backend.log_probabilities(audio) if speech else None

    cursor, found = TranscriptCursor(spaced_words(clip.text), clip.language, alphabet), Recognition([], [])
    parts = pieces(clip, PIECE_SECONDS)
    with ThreadPoolExecutor(backend.replicas) as pool, progress(f"Aligning {clip.audio.name}", len(parts)) as advance:
        for piece, (speech, scores) in zip(parts, ahead(listen, parts, pool, backend.replicas), strict=True):
            found.speech.extend((piece.start + start, piece.start + end) for start, end in speech)
            found.words.extend(() if scores is None else cursor.find(scores, piece.start))
            advance("")
    return found
