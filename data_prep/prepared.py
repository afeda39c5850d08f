"""The table that `prepare` writes, and a run keeps as its splits. It is a corpus like any other."""

from collections.abc import Sequence
from pathlib import Path

from ..core.files import file_digest
from ..core.tables import write_table
from .clip import Clip
from .readers import format_sentences

HEADER = ("file_name", "start", "end", "text", "speaker", "language", "split", "recording", "sentence_times")
CONTENT = "audio_hash"  # of the file, so that a recording is recognized under any name


def describe(clip: Clip) -> dict[str, object]:
    """A clip's place and labels, as the first columns of a table."""
    place = {"file_name": str(clip.audio), "start": f"{clip.start:.3f}", "end": f"{clip.end:.3f}"}
    return {**place, "speaker": clip.speaker, "recording": clip.recording, "language": clip.language}


def write_corpus(path: Path, clips: Sequence[Clip], *, hashed: bool = False) -> None:
    weighted = any(clip.weight != 1 for clip in clips)
    others = dict.fromkeys(name for clip in clips for name in clip.columns if name != CONTENT)
    header = [*HEADER, *(["sampling_weight"] if weighted else []), *others, *([CONTENT] if hashed else [])]

    def row(clip: Clip) -> dict[str, object]:
        text = " ".join(clip.text.split())
        cells = {**clip.columns, **describe(clip), "text": text, "split": clip.split, "sampling_weight": clip.weight}
        cells |= {"sentence_times": format_sentences(clip), CONTENT: file_digest(clip.audio) if hashed else ""}
        return {name: cells.get(name, "") for name in header}

    write_table(path, map(row, clips), list(dict.fromkeys(header)))
