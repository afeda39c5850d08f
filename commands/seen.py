"""The speech that a run has learnt from, which may not be used to score it."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import accumulate

from ..core.files import file_digest
from ..core.tables import Row
from ..data_prep.clip import Clip
from ..data_prep.prepared import CONTENT

OVERLAP = 0.05  # seconds that a clip may share with one that was trained on: times are rounded


class Seen:
    """From the rows of a run's splits. Validation counts as seen, unless it is the split that is scored."""

    def __init__(self, rows: Iterable[Row], scored: str) -> None:
        stretches = defaultdict(list)
        self._speakers = set()
        for row in rows:
            if row["split"] not in ("test", scored):
                stretches[row[CONTENT]].append((float(row["start"]), float(row["end"])))
            if row["split"] == "train" and row["speaker"]:
                self._speakers.add(row["speaker"])
        self._starts = {file: sorted(start for start, _ in spans) for file, spans in stretches.items()}
        # For each start, the furthest that it or an earlier stretch reaches.
        self._reach = {file: [*accumulate((end for _, end in sorted(spans)), max)] for file, spans in stretches.items()}

    def fresh(self, clips: Sequence[Clip]) -> list[Clip]:
        """The clips that share no audio with what was seen."""
        return [clip for clip in clips if not (self._starts and self._overlaps(clip))]

    def shared_speakers(self, clips: Sequence[Clip]) -> int:
        return len(self._speakers & {clip.speaker for clip in clips})

    def _overlaps(self, clip: Clip) -> bool:
        file = file_digest(clip.audio)
        begun = bisect(self._starts.get(file, ()), clip.end - OVERLAP)
        return begun > 0 and self._reach[file][begun - 1] - clip.start >= OVERLAP
