"""What a recognizer returns. Times are seconds into the audio."""

from dataclasses import dataclass
from typing import NamedTuple


class Word(NamedTuple):
    text: str  # with the space before it, if it has one
    start: float
    end: float


@dataclass(frozen=True)
class Segment:
    text: str
    start: float
    end: float
    language: str
    words: tuple[Word, ...] = ()  # if word times were asked for
    looped: bool = False  # whether a runaway repetition was cut from the text


@dataclass(frozen=True)
class Transcript:
    text: str
    language: str | None = None  # that of most of the speech
    segments: tuple[Segment, ...] = ()
    term: str | None = None  # the longest vocabulary term that the text holds

    @property
    def looped(self) -> bool:
        return any(segment.looped for segment in self.segments)
