"""Recognizing a clip's audio, recording and speaker under any name, among clips or the rows of a run's splits."""

from collections.abc import Iterable

from ..core.tables import Row
from .clip import Clip
from .prepared import CONTENT, HASHES, RECORDING_HASH, SOUND_HASH, describe, hashes_of
from .speakers import name_key
from .stretches import Stretch, Stretches

OVERLAP = 0.05  # seconds that a clip may share with another, and still be apart from it: times are rounded


class AudioSet:
    """Audio is recognized by its file's bytes or by its samples, so under any name and in any lossless format."""

    def __init__(self, clips: Iterable[Clip | Row]) -> None:
        rows = [*map(_row, clips)]
        self._sounds = {row.get(SOUND_HASH, "") for row in rows} - {""}
        hashed = ((row[name], row) for row in rows for name in (CONTENT, RECORDING_HASH) if row.get(name))
        stretches = (Stretch(key, _channel(row), float(row["start"]), float(row["end"])) for key, row in hashed)
        self._stretches = Stretches(stretches, OVERLAP)

    def __contains__(self, clip: Clip) -> bool:
        """Whether the clip shares any audio with the set."""
        if not self._stretches:
            return False
        places = (Stretch(content, clip.channel, clip.start, clip.end) for content in hashes_of(clip).values())
        return clip.sound_hash in self._sounds or any(map(self._stretches.overlap, places))


def marks_of(clip: Clip | Row) -> set[str]:
    """Return the keys that a clip shares with any other of its speaker or its recording."""
    row = _row(clip)
    speaker = row["speaker"] and f"speaker {name_key(row['speaker'])}"
    return {speaker, *(row.get(name, "") for name in HASHES)} - {""}


def held_out_marks(clips: Iterable[Clip | Row]) -> dict[str, str]:
    """Return the marks that validation or test has and training lacks, each with its split."""
    splits: dict[str, str] = {}
    for row in map(_row, clips):
        splits |= {mark: row["split"] for mark in marks_of(row) if splits.get(mark) != "train"}
    return {mark: split for mark, split in splits.items() if split != "train"}


def _row(clip: Clip | Row) -> Row:
    if not isinstance(clip, Clip):
        return clip
    return {name: str(cell) for name, cell in describe(clip).items()} | hashes_of(clip) | {"split": clip.split}


def _channel(row: Row) -> int | None:
    """Return a row's channel. A run that stored no hashes of samples mixed all channels, whatever the column says."""
    return int(cell) if row.get(RECORDING_HASH) and (cell := row.get("channel", "")).isdecimal() else None
