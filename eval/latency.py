"""The latency of a stage on one clip at a time, for the report."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace

from ..core.window import WINDOW_SECONDS
from ..data_prep.clip import Clip, stand_ins_of
from ..pipeline.transcript import Transcript
from .decoding import CorpusDecoder, mix_with_noise

TIMED_CLIPS = 12


def clips_to_time(clips: Sequence[Clip]) -> list[Clip]:
    """Return a few of the short clips, or else the starts of long ones."""
    short = [c for c in clips if not c.is_long] or [replace(c, end=c.start + WINDOW_SECONDS) for c in clips]
    return short[:: max(1, len(short) // TIMED_CLIPS)][:TIMED_CLIPS]


def timed[T, R](work: Callable[[T], R], items: Sequence[T]) -> tuple[float, list[R]]:
    """Return the mean seconds that an item takes, and the results."""
    started = time.perf_counter()
    results = [work(item) for item in items]
    return (time.perf_counter() - started) / len(items), results


def time_decoder(decoder: CorpusDecoder, clips: Sequence[Clip], snr: float | None) -> tuple[float, list[Transcript]]:
    """Time the recognizer alone: neither loading the model nor reading the audio counts."""
    recognizer, options = decoder.recognizer, decoder.options
    recognizer.add_stand_ins(stand_ins_of(clips))
    for language in {clip.language for clip in clips}:
        recognizer.family.backend([language], options, many=False).warm_up()
    inputs = [([mix_with_noise(clip, decoder.noise, snr)], clip.language) for clip in clips]
    seconds, results = timed(lambda one: [*recognizer.transcribe_all(*one, options=options)], inputs)
    return seconds, [result for (result,) in results if isinstance(result, Transcript)]
