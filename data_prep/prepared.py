"""The table that `prepare` writes, and a run keeps as its splits. It is a corpus like any other."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..core.cache import cache_root
from ..core.files import file_digest
from ..core.tables import write_table
from ..core.text import one_line
from .clip import Clip
from .readers import format_sentences

HEADER = ("file_name", "start", "end", "text", "speaker", "language", "split", "recording", "sentence_times")
# Hashes, by which audio is recognized under any name: of the file's bytes, of its samples, and of the clip's samples.
CONTENT, RECORDING_HASH, SOUND_HASH = HASHES = "audio_hash", "recording_hash", "sound_hash"


def describe(clip: Clip) -> dict[str, object]:
    """A clip's place and labels, as the first columns of a table."""
    place: dict[str, object] = {"file_name": str(clip.audio), "start": f"{clip.start:.3f}", "end": f"{clip.end:.3f}"}
    place |= {} if clip.channel is None else {"channel": clip.channel}
    return {**place, "speaker": clip.speaker, "recording": clip.recording, "language": clip.language}


def hashes_of(clip: Clip) -> dict[str, str]:
    return {CONTENT: file_digest(clip.audio), RECORDING_HASH: clip.recording_hash, SOUND_HASH: clip.sound_hash}


def with_own_audio(clips: Sequence[Clip], folder: Path) -> list[Clip]:
    """Copy to a folder the audio that lies in the cache, which may be emptied, and return the clips that use it."""
    kept = []
    for clip in clips:
        if clip.audio.is_relative_to(cache_root()):
            copy = folder / f"{clip.audio.parent.name}-{clip.audio.name}"
            if not copy.exists():
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                shutil.copyfile(clip.audio, copy)
            clip = replace(clip, audio=copy)
        kept.append(clip)
    return kept


def write_corpus(path: Path, clips: Sequence[Clip], *, hashed: bool = False) -> None:
    header = list(HEADER)
    header += ["channel"] if any(clip.channel is not None for clip in clips) else []
    header += ["sampling_weight"] if any(clip.weight != 1 for clip in clips) else []
    header += dict.fromkeys(name for clip in clips for name in clip.columns if name not in HASHES)
    header += HASHES if hashed else ()

    def row(clip: Clip) -> dict[str, object]:
        cells = {**clip.columns, **describe(clip), "text": one_line(clip.text), "split": clip.split}
        cells |= {"sampling_weight": clip.weight, "sentence_times": format_sentences(clip)}
        cells |= hashes_of(clip) if hashed else {}
        return {name: cells.get(name, "") for name in header}

    write_table(path, map(row, clips), list(dict.fromkeys(header)))
