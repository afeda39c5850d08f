"""Cutting audio into the windows that the model decodes. A source's windows depend on that source alone."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

from ..core.audio import Audio
from ..core.window import FRAME_RATE, FULL_FRAMES, HOP, SAMPLE_RATE, WINDOW_SECONDS, fitted_frames
from .excerpts import MARGIN, Excerpt, group_spans
from .sound import cut_at_pauses, find_sound
from .sources import read_pieces
from .vad import Span, find_speech

SILENCE = 1e-4  # the peak below which audio is not decoded: three steps of 16-bit audio
# Seconds of pause that end a fitted window. Utterances give each other context, but a window has only one language
# and names only one term, so where those may change, a shorter pause ends it.
SHARED_PAUSE, SEPARATE_PAUSE = 2.0, 1.0
# A model that was trained on longer clips than this has learnt from context, and long audio gives it full windows.
UTTERANCE_SECONDS = 20
# In a window much shorter than its training clips, a model says a word again and again. So a brief one is lengthened.
BRIEF_FRAMES, LENGTHENED_FRAMES = 200, 300
SEGMENT_SECONDS = 8  # so much fits one subtitle


@dataclass(frozen=True)
class Window:
    excerpt: Excerpt
    frames: int
    fitted: bool  # else it is padded to 30 s
    languages: tuple[str, ...]  # the candidates for its language; empty for any
    speech_seconds: float | None = None  # by the VAD; None if that has not been run
    channel: int | None = None  # from 1, where channels are transcribed apart

    @property
    def sketched(self) -> bool:
        """Whether it is a 30 s window of which only `frames` are exact, and a few positions stand for the rest."""
        return not self.fitted and self.frames < FULL_FRAMES

    @property
    def timed(self) -> bool:
        """Whether it is decoded with timestamps. They divide long speech, and make short speech loop more often."""
        return not self.fitted and self.excerpt.seconds > SEGMENT_SECONDS


def served_frames(audio_frames: int, fitted_seconds: float) -> int:
    """Return the length of some audio's fitted window, for a model whose longest is `fitted_seconds`."""
    if (frames := fitted_frames(audio_frames)) > BRIEF_FRAMES:
        return frames
    return max(frames, min(LENGTHENED_FRAMES, fitted_frames(round(fitted_seconds * FRAME_RATE))))


def cut_windows(
    audio: Audio,
    origin: float,
    fitted_seconds: float,
    languages: tuple[str, ...],
    *,
    vad: bool,
    for_terms: bool = False,
    in_turns: bool = False,
    speech: Sequence[Span] | None = None,
) -> list[Window]:
    """Return the windows for audio that starts `origin` seconds into its recording.

    A short clip stays whole, unless its `speech` is given, or it is wanted `in_turns`: with no window over a pause.
    """
    is_cut = len(audio) > WINDOW_SECONDS * SAMPLE_RATE or in_turns or speech is not None
    excerpts: list[tuple[Excerpt, float | None]]
    if vad and is_cut:
        pause = SEPARATE_PAUSE if for_terms or in_turns or len(languages) > 1 else SHARED_PAUSE
        speech = find_speech(audio, WINDOW_SECONDS - 2 * MARGIN) if speech is None else speech
        longest = fitted_seconds if fitted_seconds <= UTTERANCE_SECONDS else 0
        excerpts = [*_excerpts(audio, origin, speech, longest, pause, pause if in_turns else math.inf)]
    else:
        excerpts = [(Excerpt.whole(part, origin + start), None) for start, part in read_pieces(audio, WINDOW_SECONDS)]
    if origin or is_cut:
        # Only timestamps can divide a long window into segments that are short enough to read.
        fitted_seconds = min(fitted_seconds, UTTERANCE_SECONDS)
    windows = []
    for excerpt, speech_seconds in excerpts:
        if len(excerpt.audio) > HOP and abs(excerpt.audio).max() > SILENCE:
            fitted = excerpt.seconds <= fitted_seconds
            frames = served_frames(len(excerpt.audio) // HOP, fitted_seconds) if fitted else FULL_FRAMES
            windows.append(Window(excerpt, frames, fitted, languages, speech_seconds))
    return windows


def _excerpts(
    audio: Audio, origin: float, speech: Sequence[Span], fitted_seconds: float, pause: float, full_pause: float
) -> Iterator[tuple[Excerpt, float]]:
    """Yield an excerpt for each utterance, with its seconds of speech. Longer speech fills 30 s windows instead.

    Only silence is left out. A `pause` ends a fitted window, and a `full_pause` any other.
    """

    def within(spans: Sequence[Span]) -> list[Span]:
        return [(start, end) for start, end in speech if start < spans[-1][1] and end > spans[0][0]]

    def cut(spans: Sequence[Span], seconds: float) -> list[Span]:
        longest = seconds - 2 * MARGIN - 1 / FRAME_RATE
        return [part for span in spans for part in cut_at_pauses(span, audio, within([span]), longest)]

    def fit(spans: Sequence[Span]) -> bool:
        utterances = within(spans)
        return bool(utterances) and all(end - start + 2 * MARGIN <= fitted_seconds for start, end in utterances)

    full = group_spans(cut(find_sound(audio, speech), WINDOW_SECONDS), WINDOW_SECONDS, full_pause)
    for fits, groups in groupby(full, fit):
        if fits:
            parts = cut([span for spans in groups for span in spans], max(fitted_seconds, 1))
            groups = iter(group_spans(parts, fitted_seconds, pause))
        for spans in groups:
            spoken = sum(min(end, spans[-1][1]) - max(start, spans[0][0]) for start, end in within(spans))
            yield Excerpt.of([(origin + start, origin + end) for start, end in spans], audio, origin), spoken
