"""How audio is cut into the windows that a model hears. It depends on that audio alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from ..core.audio import Audio
from ..core.window import FULL_FRAMES, HOP, SAMPLE_RATE, WINDOW_SECONDS, fitted_frames
from .excerpts import MARGIN, Excerpt, group_spans
from .sources import read_pieces
from .vad import find_speech

SILENCE = 1e-4  # the peak below which audio is not decoded: three steps of 16-bit audio
UTTERANCE_PAUSE = 1.0  # seconds; a longer one ends a fitted window
# A model that was trained on longer clips than this has learnt from context, and long audio gives it full windows.
UTTERANCE_SECONDS = 20


@dataclass(frozen=True)
class Window:
    excerpt: Excerpt
    fitted: bool  # else it is padded to 30 s, and decoded with timestamps
    languages: tuple[str, ...]  # that it may be in; none for any
    screened: bool = False  # whether the VAD has found speech in it

    @property
    def frames(self) -> int:
        return fitted_frames(len(self.excerpt.audio) // HOP) if self.fitted else FULL_FRAMES


def cut_windows(
    audio: Audio, origin: float, fitted_seconds: float, languages: tuple[str, ...], *, vad: bool
) -> list[Window]:
    """The windows for a piece of audio that starts at `origin`. A clip that fits in one is heard whole."""
    screened = vad and len(audio) > WINDOW_SECONDS * SAMPLE_RATE
    if screened:
        excerpts = list(_speech(audio, origin, fitted_seconds if fitted_seconds <= UTTERANCE_SECONDS else 0))
    else:
        excerpts = [Excerpt.whole(piece, origin + start) for start, piece in read_pieces(audio, WINDOW_SECONDS)]
    if origin or len(audio) > WINDOW_SECONDS * SAMPLE_RATE:
        # Only timestamps can divide a long window into segments that are short enough to read.
        fitted_seconds = min(fitted_seconds, UTTERANCE_SECONDS)
    return [
        Window(excerpt, excerpt.seconds <= fitted_seconds, languages, screened)
        for excerpt in excerpts
        if len(excerpt.audio) > HOP and abs(excerpt.audio).max() > SILENCE
    ]


def _speech(audio: Audio, origin: float, fitted_seconds: float) -> Iterator[Excerpt]:
    """An utterance at a time, as in training. Speech that runs on for too long fills 30 s windows instead."""
    speech = [(origin + start, origin + end) for start, end in find_speech(audio, WINDOW_SECONDS - 2 * MARGIN)]
    full = group_spans(speech, WINDOW_SECONDS)
    for fits, groups in groupby(full, lambda spans: all(b - a + 2 * MARGIN <= fitted_seconds for a, b in spans)):
        if fits:
            groups = iter(group_spans([span for spans in groups for span in spans], fitted_seconds, UTTERANCE_PAUSE))
        yield from (Excerpt.of(spans, audio, origin) for spans in groups)
