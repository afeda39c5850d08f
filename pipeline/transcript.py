"""What a recognizer returns. Times are seconds into the audio."""

import math
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple


class Word(NamedTuple):
    text: str  # with the space before it, if it has one
    start: float
    end: float
    confidence: float | None = None  # from 0 to 1


class SlotValue(NamedTuple):
    value: str | None  # a term of the slot, if one was said
    confidence: float  # in that term or in its absence


@dataclass(frozen=True)
class Segment:
    text: str
    start: float
    end: float
    language: str
    words: tuple[Word, ...] = ()  # if word times were asked for
    looped: bool = False  # whether a runaway repetition was cut from the text
    doubtful: bool = False  # whether the model was unsure, or a second decoding did not confirm the first
    alternatives: tuple[tuple[str, float], ...] = ()  # the rest of the N-best list, with their log-odds against this
    log_probability: float = 0.0  # the mean over its window's tokens
    spotted: tuple[tuple[str, float], ...] = ()  # the likeliest terms with their log-odds, if it was searched for them
    term: str | None = None
    slots: dict[str, SlotValue] = field(default_factory=dict, hash=False)
    channel: int | None = None  # from 1, where channels are transcribed apart
    partial: bool = False  # in a live stream: whether the next segment replaces this one

    @property
    def confidence(self) -> float:
        """The mean confidence of its words, if they were timed; or else its window's mean probability of a token."""
        known = [word.confidence for word in self.words if word.confidence is not None]
        return fmean(known) if known else math.exp(self.log_probability)


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str | None = None  # the language of most of the speech
    segments: tuple[Segment, ...] = ()
    term: str | None = None  # of the vocabulary
    confidence: float | None = None  # in that term or in its absence, where a corrector chose it
    skipped: tuple[tuple[float, float], ...] = ()  # stretches of sound that were decoded, and taken for no speech
    warnings: tuple[str, ...] = ()  # what is wrong with a file that could be read in part
    slots: dict[str, SlotValue] = field(default_factory=dict, hash=False)  # each one of the vocabulary

    @property
    def looped(self) -> bool:
        return any(segment.looped for segment in self.segments)


def channel_label(channel: int | None) -> str:
    return f"[{channel}] " if channel else ""
