"""From a long recording and its untimed transcript to segments that can be trained on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import accumulate, groupby, pairwise

import numpy as np
import regex

from ...core.text import ABBREVIATION, spaced_words
from ...core.window import FRAMING_TOKENS, PRINTABLE_TOKENS, WINDOW_SECONDS
from ..clip import Clip, SentenceTime
from ..problems import Problem
from .recognition import Recognition
from .sentence_times import Timed, time_sentences

MAX_SEGMENT = WINDOW_SECONDS - 0.05
MAX_PAUSE = 6.0  # seconds of silence that end a segment
MIN_UNTRANSCRIBED = 2.0  # seconds of speech without text that are worth listing
# Not after an abbreviation such as "Dr.", nor after a German ordinal.
_SENTENCE_END = regex.compile(
    rf"(?<=[.!?…؟।።][\"'“”‘’«»)]*)(?<!\b(?:{ABBREVIATION}|\d\d?)\.)\s+|(?<=[。！？][”’」』）]*)"
)
WORDS_A_SENTENCE = 50  # with fewer marks than this gives, a text counts as unpunctuated


@dataclass(frozen=True)
class AlignedSegment:
    aligned: Clip
    whole: Clip  # also holds what follows and could not be aligned, for a test split must not lose hard speech


@dataclass(frozen=True)
class Segmented:
    segments: list[AlignedSegment]
    problems: list[Problem]
    words: int
    dropped: int


def split_sentences(text: str) -> list[list[str]]:
    """Each sentence's `spaced_words`. A line ends a sentence too, unless punctuated text was only wrapped there."""
    if len(_SENTENCE_END.findall(text)) * WORDS_A_SENTENCE > len(text.split()):
        text = regex.sub(r"(?<=\S)[ \t]*\n[ \t]*(?=\p{Ll})", " ", text)
    parts = (part for line in text.splitlines() for part in _SENTENCE_END.split(line))
    ends = set(accumulate(len("".join(part.split())) for part in parts))  # in characters that are not spaces
    sentences: list[list[str]] = []
    reached = 0
    for word in spaced_words(text):
        if not sentences or reached in ends:
            sentences.append([])
        sentences[-1].append(word)
        reached += len(word.strip())
    return sentences


def segment(clip: Clip, recognition: Recognition, count_tokens: Callable[[str], int]) -> Segmented:
    """Segments under 30 s that hold as many sentences as fit, and a list of all that is in none."""
    sentences = time_sentences(split_sentences(clip.text), recognition, clip.start, clip.end)
    room = PRINTABLE_TOKENS - FRAMING_TOKENS
    rows: list[list[int]] = []
    tokens = 0
    for index, sentence in enumerate(sentences):
        if not sentence.aligned or sentence.end - sentence.start > MAX_SEGMENT:
            continue
        size = count_tokens(_text([sentence])) + 2
        follows = rows and rows[-1][-1] == index - 1 and sentence.follows
        near = follows and sentence.start - sentences[index - 1].end <= MAX_PAUSE
        if near and sentence.end - sentences[rows[-1][0]].start <= MAX_SEGMENT and tokens + size <= room:
            rows[-1].append(index)
            tokens += size
        elif size <= 2 * room:
            rows.append([index])
            tokens = size

    aligned = [_clip(clip, [sentences[index] for index in row]) for row in rows]
    starts = [(0, clip.start), *((row[0], one.start) for row, one in zip(rows[1:], aligned[1:], strict=True))]
    wholes = [
        replace(clip.part(start, end), text=_text(sentences[first:last]))
        for (first, start), (last, end) in pairwise([*starts, (len(sentences), clip.end)])
    ]
    used = {index for row in rows for index in row}
    runs = groupby(range(len(sentences)), used.__contains__)
    dropped = [_text([sentences[index] for index in run]) for kept, run in runs if not kept]
    counts = [len(spaced_words(text)) for text in dropped]
    message = "{} words could not be placed in the audio: {}"
    problems = [Problem(clip.origin, "unaligned text", message.format(*x)) for x in zip(counts, dropped, strict=True)]
    problems += _untranscribed(clip, aligned, recognition)
    segments = [AlignedSegment(*pair) for pair in zip(aligned, wholes, strict=False)]
    return Segmented(segments, problems, sum(len(sentence.words) for sentence in sentences), sum(counts))


def _text(sentences: Sequence[Timed]) -> str:
    return "".join(word for sentence in sentences for word in sentence.words).strip()


def _clip(recording: Clip, sentences: Sequence[Timed]) -> Clip:
    times = tuple(SentenceTime(round(one.start, 3), round(one.end, 3), len(one.words)) for one in sentences)
    return replace(recording.part(times[0].start, times[-1].end), text=_text(sentences), sentences=times)


def _untranscribed(clip: Clip, segments: Sequence[Clip], recognition: Recognition) -> Iterator[Problem]:
    edges = [clip.start, *(time for one in segments for time in (one.start, one.end)), clip.end]
    speech = np.array(recognition.speech).reshape(-1, 2)
    for start, end in zip(edges[::2], edges[1::2], strict=True):
        if (seconds := np.diff(speech.clip(start, end)).sum()) >= MIN_UNTRANSCRIBED:
            when = " and ".join(str(timedelta(seconds=round(time))) for time in (start, end))
            message = f"{seconds:.0f} s of speech in {clip.audio.name}, between {when}, match no text"
            yield Problem(clip.origin, "unaligned speech", message)
