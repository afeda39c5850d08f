"""The time that a stage takes for one clip at a time."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ..core.audio import Audio
from ..core.window import WINDOW_SECONDS
from ..data_prep.clip import Clip
from ..pipeline.recognizer import Recognizer
from ..pipeline.transcript import Transcript

TIMED_CLIPS = 12

T = TypeVar("T")


def clips_to_time(clips: Sequence[Clip]) -> list[Clip]:
    """A few of the short ones, or else the starts of long ones."""
    short = [c for c in clips if not c.is_long] or [replace(c, end=c.start + WINDOW_SECONDS) for c in clips]
    return short[:: max(1, len(short) // TIMED_CLIPS)][:TIMED_CLIPS]


def timed(jobs: Sequence[Callable[[], T]]) -> tuple[float, list[T]]:
    """The mean seconds, and the results."""
    started = time.perf_counter()
    results = [job() for job in jobs]
    return (time.perf_counter() - started) / len(jobs), results


def time_recognizer(
    recognizer: Recognizer, clips: Sequence[Clip], audios: Sequence[Audio]
) -> tuple[float, list[Transcript]]:
    """Without loading the model."""
    recognizer.tokens.adopt(clips)
    recognizer.engine(many=False).try_out()
    return timed([partial(recognizer.transcribe, a, clip.language) for a, clip in zip(audios, clips, strict=True)])
