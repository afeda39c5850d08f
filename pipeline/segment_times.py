"""The times of a window's segments and words."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import accumulate

import regex

from ..core.edges import sounding
from ..core.text import UNSPACED
from ..core.tokens import Tokens
from ..core.window import MAX_LABEL_TOKENS, SAMPLE_RATE
from .backends.base import Backend, States
from .excerpts import Excerpt
from .sound import find_sound
from .transcript import Segment, Word
from .vad import Span
from .windows import Window

MIN_WORD = 0.1  # seconds
MIN_RESUME = 0.5  # seconds that must lie on each side of the point from which a window is decoded again
VAD_SECONDS = 6.0  # in a shorter fitted window, the VAD would cost much of the time and move the edges little
_DEPENDENT = regex.compile(r"\s*[\p{M}ะาำະາຳ]")  # a mark or a vowel that is written after its consonant

TimedText = tuple[str, float, float]  # text with its leading space, and its times in the window


def read_timed_texts(tokens: list[int], tokenizer: Tokens, seconds: float) -> tuple[list[TimedText], float | None]:
    """Return the texts between timestamps, and the time from which the window is left undone, if it is."""
    stretches: list[TimedText] = []
    pending: list[int] = []
    start, opened = 0.0, False
    for token in tokens:
        if (time := tokenizer.seconds(token)) is None:
            pending.append(token)
            continue
        opened = not pending
        if pending:
            stretches.append((tokenizer.special.decode(pending), start, min(time, seconds)))
        pending, start = [], min(time, seconds)
    resume = stretches[-1][2] if stretches and opened else 0.0
    if undone := MIN_RESUME <= resume <= seconds - MIN_RESUME:
        pending = []
    stretches.append((tokenizer.special.decode(pending), start, seconds))
    return [stretch for stretch in stretches if stretch[0].strip()], resume if undone else None


def speech_times(window: Window, spans: Sequence[Span], *, vad: bool) -> list[Span]:
    """Map times in the window to the recording, without the silence that Whisper counts into a segment."""
    excerpt = window.excerpt
    if window.speech_seconds is not None:  # it was cut from the sound of a long recording
        return [excerpt.place(*span) for span in spans]
    if vad and (excerpt.seconds > VAD_SECONDS or not window.fitted):
        sound = find_sound(excerpt.audio, excerpt.speech)
    else:
        sound = [edges] if (edges := sounding(excerpt.audio, SAMPLE_RATE)) else []
    audible = Excerpt(excerpt.audio, sound, [0.0] * len(sound))
    narrowed = (audible.place(a, b) if any(start < b and end > a for start, end in sound) else (a, b) for a, b in spans)
    return [excerpt.place(*span) for span in narrowed]


def with_words(segments: Sequence[Segment], excerpt: Excerpt, backend: Backend, states: States) -> list[Segment]:
    """Give the segments their timed words, and fit each segment's times to them."""
    encode = backend.tokens.special.encode
    tokens = [token for segment in segments for token in encode(segment.text)][:MAX_LABEL_TOKENS]
    words = backend.align(states, excerpt.audio, segments[0].language, tokens)
    if words and (speech := excerpt.speech):  # the first word is given all the silence before it
        words[0] = words[0]._replace(start=max(words[0].start, min(speech[0][0], words[0].end - MIN_WORD)))
    ends = list(accumulate(len(word.text) for word in words))
    timed, reached = [], 0
    for segment in segments:
        first, reached = reached, reached + len(segment.text)
        own = (word for word, end in zip(words, ends, strict=True) if first < end <= reached)
        placed = tuple(map(excerpt.place_word, whole_words(own)))
        timed.append(replace(segment, start=placed[0].start, end=placed[-1].end, words=placed) if placed else segment)
    return timed


def whole_words(words: Iterable[Word]) -> list[Word]:
    """Join each punctuation mark to its word, which keeps its own times, and each diacritic to its letter."""
    joined: list[Word] = []
    for word in words:
        if joined and _DEPENDENT.match(word.text):
            joined[-1] = _as_one(joined[-1], word)
        elif not joined or word.text[0].isspace():
            joined.append(word)
        elif not regex.search(r"\w", joined[-1].text):
            joined[-1] = word._replace(text=joined[-1].text + word.text)
        elif not regex.search(r"\w", word.text):
            joined[-1] = joined[-1]._replace(text=joined[-1].text + word.text)
        elif not regex.match(UNSPACED, word.text):  # the rest of "cross-checked" or "118.7"
            joined[-1] = _as_one(joined[-1], word)
        else:
            joined.append(word)
    return joined


def _as_one(first: Word, second: Word) -> Word:
    known = [word.confidence for word in (first, second) if word.confidence is not None]
    return Word(first.text + second.text, first.start, second.end, min(known, default=None))
