"""The unit of every corpus."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ..core.audio import Audio, read_audio

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True, slots=True)
class Clip:
    """A stretch of an audio file and its transcript. An empty string means that the corpus did not say."""

    audio: Path
    text: str
    start: float = 0.0  # seconds into the file
    end: float = 0.0  # 0 until the file's length is known
    speaker: str = ""
    recording: str = ""  # as the corpus names it, so that moving the corpus changes nothing
    language: str = ""
    split: str = ""
    origin: str = ""  # file:line, for messages
    columns: Mapping[str, str] = field(default_factory=dict)  # the corpus's other columns

    @property
    def seconds(self) -> float:
        return self.end - self.start

    def read(self) -> Audio:
        return read_audio(self.audio, self.start, self.end)
