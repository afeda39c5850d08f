"""Sets of stretches of recordings, and whether a clip shares audio with them."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple


class Stretch(NamedTuple):
    recording: str  # a hash of its content
    channel: int | None  # None for all
    start: float
    end: float


class Stretches:
    """`tolerance` is the seconds that a stretch may share with these, and still count as apart from them."""

    def __init__(self, stretches: Iterable[Stretch], tolerance: float) -> None:
        self._tolerance = tolerance
        spans: defaultdict[tuple[str, int | None], list[tuple[float, float]]] = defaultdict(list)
        for recording, channel, start, end in stretches:
            spans[recording, channel].append((start, end))
        # By recording and channel: the starts in order, and for each the furthest that it or an earlier one reaches.
        self._spans: dict[str, dict[int | None, tuple[list[float], list[float]]]] = {}
        for (recording, channel), own in spans.items():
            starts, ends = zip(*sorted(own), strict=True)
            self._spans.setdefault(recording, {})[channel] = [*starts], [*accumulate(ends, max)]

    def __bool__(self) -> bool:
        return bool(self._spans)

    def overlap(self, stretch: Stretch) -> bool:
        tolerance = min(self._tolerance, (stretch.end - stretch.start) / 2)
        for channel, (starts, reach) in self._spans.get(stretch.recording, {}).items():
            if channel is None or stretch.channel in (None, channel):
                begun = bisect(starts, stretch.end - tolerance)
                if begun and reach[begun - 1] - stretch.start >= tolerance:
                    return True
        return False
