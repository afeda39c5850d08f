"""Keeping the speech that a run learnt from out of its scores."""

from collections.abc import Iterable, Sequence

from ..core.tables import Row
from ..data_prep.clip import Clip
from ..data_prep.marks import AudioSet
from ..data_prep.speakers import name_key


class LeakageFilter:
    """Knows a run's audio, from the rows of its splits. Validation counts too, unless it is the scored split."""

    def __init__(self, rows: Iterable[Row], scored: str) -> None:
        learnt = [row for row in rows if row["split"] not in ("test", scored)]
        self.trained = [row for row in learnt if row["split"] == "train"]
        self._audio = AudioSet(learnt)

    def unseen(self, clips: Sequence[Clip]) -> list[Clip]:
        """Return the clips that share no audio with what the run learnt from."""
        return [clip for clip in clips if clip not in self._audio]

    def shared_speakers(self, clips: Sequence[Clip]) -> int:
        """Count the clips' speakers who were also trained on."""
        return len({name_key(row["speaker"]) for row in self.trained} & {name_key(c.speaker) for c in clips} - {""})
