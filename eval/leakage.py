"""The speech that a run has learnt from, which may not be used to score it."""

from collections.abc import Iterable, Sequence

from ..core.tables import Row
from ..data_prep.clip import Clip
from ..data_prep.prepared import CONTENT, RECORDING_HASH, SOUND_HASH, hashes_of
from ..data_prep.speakers import name_key
from ..data_prep.stretches import Stretch, Stretches

OVERLAP = 0.05  # seconds that a clip may share with one that was trained on: times are rounded


class LeakageFilter:
    """From the rows of a run's splits. Validation counts as seen, unless it is the split that is scored.

    Audio is recognized by its file's bytes or by its samples, so under any name and in any lossless format.
    """

    def __init__(self, rows: Iterable[Row], scored: str) -> None:
        seen = [row for row in rows if row["split"] not in ("test", scored)]
        self._speakers = {name_key(row["speaker"]) for row in seen if row["split"] == "train"} - {""}
        self._sounds = {row.get(SOUND_HASH, "") for row in seen} - {""}
        hashed = ((row[name], row) for row in seen for name in (CONTENT, RECORDING_HASH) if row.get(name))
        stretches = (Stretch(key, _channel(row), float(row["start"]), float(row["end"])) for key, row in hashed)
        self._stretches = Stretches(stretches, OVERLAP)

    def unseen(self, clips: Sequence[Clip]) -> list[Clip]:
        """The clips that share no audio with what was seen."""
        return [clip for clip in clips if not (self._stretches and self._overlaps(clip))]

    def shared_speakers(self, clips: Sequence[Clip]) -> int:
        return len(self._speakers & {name_key(clip.speaker) for clip in clips})

    def _overlaps(self, clip: Clip) -> bool:
        places = (Stretch(content, clip.channel, clip.start, clip.end) for content in hashes_of(clip).values())
        return clip.sound_hash in self._sounds or any(map(self._stretches.overlap, places))


def _channel(row: Row) -> int | None:
    """A run that stored no hashes of samples heard all channels, whatever the column says."""
    return int(cell) if row.get(RECORDING_HASH) and (cell := row.get("channel", "")).isdecimal() else None
