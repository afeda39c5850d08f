"""The clip, which is the unit of every corpus."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ..core.audio import Audio, read_audio
from ..core.files import file_digest
from ..core.text import spaced_words
from ..core.window import WINDOW_SECONDS

SPLITS = ("train", "validation", "test")
SPLIT_NAMES = {split: split for split in SPLITS} | {"training": "train", "testing": "test"}
SPLIT_NAMES |= dict.fromkeys(("valid", "val", "dev"), "validation")
MAX_CLIP_SECONDS = WINDOW_SECONDS + 0.1  # codecs pad a 30 s clip a little
MODEL_LABELLED = {"labelled_by": "model"}  # a column
CHECKED = "checked"  # a column of drafts: whether a person has checked the row
UNCHECKED = {CHECKED: "no"}
LABEL_COLUMN = "speaker_label"  # who speaks, by the labels in the transcript


class SentenceTime(NamedTuple):
    start: float  # seconds into the file
    end: float
    words: int  # how many of the clip's `spaced_words`


@dataclass(frozen=True, slots=True)
class Clip:
    """A stretch of an audio file and its transcript. An empty string means that the corpus did not say."""

    audio: Path
    text: str
    start: float = 0.0  # seconds into the file
    end: float = 0.0  # 0 until the file's length is known
    speaker: str = ""
    recording: str = ""  # as the corpus names it
    named_by_file: bool = False  # whether that name is only the path of its file
    channel: int | None = None  # counted from 0; None for the mix of all
    language: str = ""
    split: str = ""
    origin: str = ""  # file:line, for messages
    columns: Mapping[str, str] = field(default_factory=dict)  # the corpus's other columns
    sentences: tuple[SentenceTime, ...] = ()
    weight: float = 1.0  # how often it is trained on in an epoch
    replayed: bool = False  # whether it is other speech that is trained on against forgetting
    stand_in: str = ""  # the language whose token it takes, if Whisper lacks its own
    sounding: tuple[float, float] | None = None  # seconds into the file, between which it is not silent
    # Hashes of samples, which are equal for copies in any lossless format. They are empty until the audio is checked.
    sound_hash: str = ""  # of this stretch; empty for silence, and for a part that was cut from a checked clip
    recording_hash: str = ""  # of the whole file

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
        return is_model_labelled(self.columns)

    @property
    def is_unchecked(self) -> bool:
        return UNCHECKED.items() <= self.columns.items()

    @property
    def recording_key(self) -> str:
        """The name by which splits and folds know its recording. Renaming or moving a file does not change it."""
        return file_digest(self.audio) if self.named_by_file else self.recording

    def part(self, start: float, end: float) -> Clip:
        """Return a stretch of the clip. It has no `sound_hash`, as that describes the whole."""
        return replace(self, start=start, end=end, sound_hash="")

    def read(self, seconds: float | None = None) -> Audio:
        """Decode the clip, or at most its first `seconds`."""
        end = self.end if seconds is None else min(self.end, self.start + seconds)
        return read_audio(self.audio, self.start, end, self.channel)

    def timed_text(self) -> list[tuple[float, float, str]]:
        """Return the start, end and text of each sentence, in seconds into the clip; by default, of the whole."""
        words, timed = spaced_words(self.text), []
        for start, end, count in self.sentences:
            timed.append((max(0.0, start - self.start), end - self.start, "".join(words[:count])))
            del words[:count]
        return timed or [(0.0, self.seconds, "".join(words))]


def is_model_labelled(row: Mapping[str, str]) -> bool:
    return MODEL_LABELLED.items() <= row.items()


def stand_ins_of(clips: Iterable[Clip]) -> dict[str, str]:
    return {clip.language: clip.stand_in for clip in clips if clip.stand_in}
