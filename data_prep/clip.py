"""The unit of every corpus."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from ..core.audio import Audio, read_audio
from ..core.window import WINDOW_SECONDS

SPLITS = ("train", "validation", "test")
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}
MAX_CLIP_SECONDS = WINDOW_SECONDS + 0.1  # codecs pad a 30 s clip a little
MODEL_LABELLED = {"labelled_by": "model"}  # a column


class SentenceTime(NamedTuple):
    start: float  # seconds into the file
    end: float
    words: int  # how many of the clip's words, as spaces part them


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
    sentences: tuple[SentenceTime, ...] = ()
    weight: float = 1.0  # how often it is trained on in an epoch
    replayed: bool = False  # other speech, on which the model must stay as it was
    stand_in: str = ""  # the language whose token it takes, if Whisper lacks its own
    sounding: tuple[float, float] | None = None  # seconds into the file, between which it is not silent

    @property
    def seconds(self) -> float:
        return self.end - self.start

    @property
    def is_long(self) -> bool:
        """Whether it must be cut before it is trained on."""
        return self.seconds > MAX_CLIP_SECONDS

    @property
    def is_synthetic(self) -> bool:
        return self.columns.get("synthetic", "").lower() == "true"

    @property
    def is_model_labelled(self) -> bool:
        return MODEL_LABELLED.items() <= self.columns.items()

    def read(self) -> Audio:
        return read_audio(self.audio, self.start, self.end)

    def timed_text(self) -> list[tuple[float, float, str]]:
        """Each sentence, with its times from the clip's start; the whole clip where those are not known."""
        words, timed = self.text.split(), []
        for start, end, count in self.sentences:
            timed.append((max(0.0, start - self.start), end - self.start, " ".join(words[:count])))
            del words[:count]
        return timed or [(0.0, self.seconds, self.text)]
