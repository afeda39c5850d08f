"""Excerpts: spans of speech joined without their long pauses, with the mapping back to the recording's times."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ..core.audio import Audio
from ..core.window import SAMPLE_RATE
from .transcript import Word
from .vad import Span, find_speech

MARGIN = 0.2  # seconds of a pause that are played on each side of speech
TOUCH = 0.5  # seconds by which Whisper's timestamps may stray into the next span


def group_spans(speech: Sequence[Span], seconds: float, pause: float = math.inf) -> list[list[Span]]:
    """Group consecutive spans, so that each group holds at most `seconds` of speech and no longer `pause`."""
    groups: list[list[Span]] = []
    held = 0.0
    for start, end in speech:
        length = end - start + 2 * MARGIN
        if not groups or held + length > seconds or start - groups[-1][-1][1] > pause:
            groups.append([])
            held = 0.0
        groups[-1].append((start, end))
        held += length
    return groups


@dataclass
class Excerpt:
    audio: Audio
    spans: Sequence[Span]  # in the recording
    shifts: Sequence[float]  # for each span, what turns a time in the excerpt into that in the recording

    @classmethod
    def of(cls, spans: Sequence[Span], audio: Audio, origin: float) -> Self:
        """Join some spans of speech, from audio that starts `origin` seconds into the recording."""
        played, shifts = [], []
        reached, length = origin, 0.0
        for start, end in spans:
            first, reached = max(start - MARGIN, reached), end + MARGIN
            played.append(audio[round((first - origin) * SAMPLE_RATE) : round((reached - origin) * SAMPLE_RATE)])
            shifts.append(first - length)
            length += len(played[-1]) / SAMPLE_RATE
        return cls(np.concatenate(played), spans, shifts)

    @classmethod
    def whole(cls, audio: Audio, origin: float) -> Self:
        return cls(audio, [(origin, origin + len(audio) / SAMPLE_RATE)], [origin])

    @property
    def seconds(self) -> float:
        return len(self.audio) / SAMPLE_RATE

    @cached_property
    def speech(self) -> list[Span]:
        return find_speech(self.audio)

    def before(self, seconds: float) -> Self:
        return type(self)(self.audio[: round(seconds * SAMPLE_RATE)], self.spans, self.shifts)

    def after(self, seconds: float) -> Self:
        return type(self)(self.audio[round(seconds * SAMPLE_RATE) :], self.spans, [s + seconds for s in self.shifts])

    def place_word(self, word: Word) -> Word:
        """Move a word to the recording's times, inside its span, as Whisper stretches words over pauses."""
        best = int(np.argmax(self._overlaps(word.start, word.end)))
        return word._replace(start=self._within(best, word.start), end=self._within(best, word.end))

    def place(self, start: float, end: float) -> Span:
        """Map times in the excerpt to the recording, from the first span that they cover to the last."""
        overlaps = self._overlaps(start, end)
        needed = (min(TOUCH, (b - a) / 2, max(overlaps)) for a, b in self.spans)
        covered = [span for span, least in enumerate(needed) if overlaps[span] >= least]
        return self._within(covered[0], start), self._within(covered[-1], end)

    def _overlaps(self, start: float, end: float) -> list[float]:
        spans = zip(self.spans, self.shifts, strict=True)
        return [min(end + shift, b) - max(start + shift, a) for (a, b), shift in spans]

    def _within(self, span: int, time: float) -> float:
        low, high = self.spans[span]
        return min(max(time + self.shifts[span], low), high)
