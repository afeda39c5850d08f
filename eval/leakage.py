"""Keeping the speech that a run learnt from out of its scores."""

from collections.abc import Iterable, Sequence

from ..core.tables import Row
from ..data_prep.clip import Clip
from ..data_prep.prepared import CONTENT, RECORDING_HASH, SOUND_HASH, hashes_of
from ..data_prep.speakers import name_key
from ..data_prep.stretches import Stretch, Stretches

OVERLAP = 0.05  # seconds that a clip may share with one that was trained on: times are rounded


class LeakageFilter:
    """Knows a run's audio, from the rows of its splits. Validation counts too, unless it is the scored split.

    Audio is recognized by its file's bytes or by its samples, so under any name and in any lossless format.
    """

    def __init__(self, rows: Iterable[Row], scored: str) -> None:
        learnt = [row for row in rows if row["split"] not in ("test", scored)]
        self._speakers = {name_key(row["speaker"]) for row in learnt if row["split"] == "train"} - {""}
        self._sounds = {row.get(SOUND_HASH, "") for row in learnt} - {""}
        hashed = ((row[name], row) for row in learnt for name in (CONTENT, RECORDING_HASH) if row.get(name))
        stretches = (Stretch(key, _channel(row), float(row["start"]), float(row["end"])) for key, row in hashed)
        self._stretches = Stretches(stretches, OVERLAP)

    def unseen(self, clips: Sequence[Clip]) -> list[Clip]:
        """Return the clips that share no audio with what the run learnt from."""
        return [clip for clip in clips if not (self._stretches and self._overlaps(clip))]

    def shared_speakers(self, clips: Sequence[Clip]) -> int:
        """Count the clips' speakers who were also trained on."""
        return len(self._speakers & {name_key(clip.speaker) for clip in clips})

    def _overlaps(self, clip: Clip) -> bool:
        places = (Stretch(content, clip.channel, clip.start, clip.end) for content in hashes_of(clip).values())
        return clip.sound_hash in self._sounds or any(map(self._stretches.overlap, places))


def _channel(row: Row) -> int | None:
    """Return a row's channel. A run that stored no hashes of samples mixed all channels, whatever the column says."""
    return int(cell) if row.get(RECORDING_HASH) and (cell := row.get("channel", "")).isdecimal() else None
