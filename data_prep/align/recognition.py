"""Recognizing the words of a long recording, a piece at a time, for alignment."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise

import numpy as np

from ...core.audio import Audio, read_audio
from ...core.progress import parallel_map
from ...pipeline.excerpts import MARGIN, Excerpt, group_spans
from ...pipeline.sources import SEARCH_SECONDS, quietest
from ...pipeline.transcript import Word
from ...pipeline.vad import Span, find_speech
from ..clip import Clip

VERSION = 3  # of the way that words are recognized; part of the cache key
PIECE_SECONDS = 300  # in memory at a time
CHUNK_SECONDS = 11  # decoded at a time: in longer stretches, small models skip sentences
UTTERANCE_SECONDS, UTTERANCE_PAUSE = 5, 0.7  # decoded at a time in the second pass, and the pause that ends it

TimeWords = Callable[[Audio], list[Word]]  # times the words of at most 30 s of audio


@dataclass(frozen=True)
class Recognition:
    """Where the VAD found speech, and the recognized words. Times are seconds into the file."""

    speech: list[Span]
    words: list[Word]


def pieces(clip: Clip, seconds: float = PIECE_SECONDS) -> list[Clip]:
    """Cut a clip at quiet moments into pieces of about this length. A short clip stays whole."""
    cuts = [clip.start]
    for near in np.linspace(clip.start, clip.end, round(clip.seconds / seconds) + 1)[1:-1].tolist():
        around = read_audio(clip.audio, near - SEARCH_SECONDS, near + SEARCH_SECONDS, clip.channel)
        cuts.append(near - SEARCH_SECONDS + quietest(around))
    return [replace(clip, start=start, end=end) for start, end in pairwise([*cuts, clip.end])]


def recognize(clip: Clip, time_words: TimeWords, workers: int) -> Recognition:
    """Find the speech in a clip, and the words in it."""

    def recognize_part(piece: Clip) -> Recognition:
        audio = piece.read()
        speech = [(piece.start + start, piece.start + end) for start, end in find_speech(audio, CHUNK_SECONDS)]
        chunks = group_spans(speech, CHUNK_SECONDS)
        return Recognition(speech, [word for spans in chunks for word in _words(spans, audio, piece.start, time_words)])

    parts = parallel_map(f"Aligning {clip.audio.name}", recognize_part, pieces(clip, PIECE_SECONDS / 3), workers)
    speech = [span for part in parts for span in part.speech]
    return Recognition(speech, [word for part in parts for word in part.words])


def recognize_again(
    clip: Clip, recognition: Recognition, placed: Sequence[Clip], time_words: TimeWords, workers: int
) -> Recognition:
    """Decode the speech outside the placed clips again, an utterance at a time, which skips less."""
    edges = [time for one in placed for time in (one.start, one.end)]

    def recognize_part(spans: list[Span]) -> list[Word]:
        start, end = max(spans[0][0] - MARGIN, clip.start), min(spans[-1][1] + MARGIN, clip.end)
        return list(_words(spans, read_audio(clip.audio, start, end, clip.channel), start, time_words))

    outside = [span for span in recognition.speech if bisect(edges, sum(span) / 2) % 2 == 0]
    chunks = group_spans(outside, UTTERANCE_SECONDS, UTTERANCE_PAUSE)
    again = parallel_map(f"Aligning the rest of {clip.audio.name}", recognize_part, chunks, workers)
    redone = [time for spans in chunks for time in (spans[0][0] - 1e-3, spans[-1][1] + 1e-3)]
    kept = [word for word in recognition.words if bisect(redone, (word.start + word.end) / 2) % 2 == 0]
    return Recognition(recognition.speech, sorted(chain(kept, *again), key=lambda word: word.start))


def _words(spans: Sequence[Span], audio: Audio, origin: float, time_words: TimeWords) -> Iterator[Word]:
    """Recognize some spans of speech, in audio that starts `origin` seconds into the file."""
    excerpt = Excerpt.of(spans, audio, origin)
    return map(excerpt.place_word, time_words(excerpt.audio))
