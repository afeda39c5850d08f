"""Finding utterances in live audio, as it arrives. The result depends on the audio alone, and not on its chunks."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.audio import Audio
from ..core.window import SAMPLE_RATE
from .excerpts import MARGIN
from .sound import cut_at_pauses
from .vad import FRAME, PAUSE_MS, LiveVad, Span

ENDING_PAUSE = 0.6  # seconds
SHORTEST, LONGEST = 5.0, 20.0  # bounds on the seconds after which speech that runs on is cut
UNHEARD_SECONDS = 10.0  # of audio without speech are passed on at a time, as the VAD may be wrong


class Utterance(NamedTuple):
    origin: float  # seconds into the stream
    audio: Audio
    speech: tuple[Span, ...]  # in the audio

    @property
    def extent(self) -> tuple[float, int]:
        return self.origin, len(self.audio)


class Endpointer:
    """Holds the audio since the last utterance ended, which is never more than half a minute.

    An utterance that outgrows the model's longest fitted window is cut at its best pause, or its quietest moment.
    """

    def __init__(self, fitted_seconds: float = 0.0) -> None:
        self._vad, self._longest = LiveVad(), min(max(fitted_seconds or LONGEST, SHORTEST), LONGEST) - 2 * MARGIN
        self._audio = np.zeros(0, np.float32)
        self._passed, self._heard = 0, 0  # samples before the audio that is held, and those of it that the VAD has had
        self._speech: list[Span] = []

    @property
    def pause(self) -> float:
        """Return the seconds since the last speech, or 0 if there is none."""
        return self._heard / SAMPLE_RATE - self._speech[-1][1] if self._speech else 0.0

    @property
    def is_speaking(self) -> bool:
        return bool(self._speech)

    def current(self) -> Utterance:
        """Return the utterance so far. Once a pause is MARGIN long, it stays the same unless speech resumes."""
        return self._before(min(self._heard / SAMPLE_RATE, self._speech[-1][1] + MARGIN))

    def feed(self, audio: Audio) -> Iterator[Utterance]:
        """Yield the utterances that end in this audio."""
        self._audio = np.concatenate([self._audio, audio])
        while self._heard + FRAME <= len(self._audio):
            start, self._heard = self._heard / SAMPLE_RATE, self._heard + FRAME
            now = self._heard / SAMPLE_RATE
            if self._vad.is_speech(self._audio[self._heard - FRAME : self._heard]):
                goes_on = self._speech and start - self._speech[-1][1] < PAUSE_MS / 1000
                self._speech.append((self._speech.pop()[0] if goes_on else start, now))
            if self.pause >= ENDING_PAUSE:
                yield self._release(self.current())
            elif self._speech and self._speech[-1][1] - self._speech[0][0] > self._longest:
                _, cut = next(cut_at_pauses((self._speech[0][0], now), self._audio, self._speech, self._longest))
                yield self._release(self._before(cut))
            elif not self._speech and now > UNHEARD_SECONDS:
                _, cut = next(cut_at_pauses((0, now), self._audio, (), UNHEARD_SECONDS - 1))
                yield self._release(self._before(cut))

    def finish(self) -> Utterance:
        return self._release(self._before(len(self._audio) / SAMPLE_RATE))

    def _before(self, end: float) -> Utterance:
        speech = tuple((start, min(stop, end)) for start, stop in self._speech if start < end)
        return Utterance(self._passed / SAMPLE_RATE, self._audio[: round(end * SAMPLE_RATE)], speech)

    def _release(self, utterance: Utterance) -> Utterance:
        count = len(utterance.audio)
        cut = count / SAMPLE_RATE
        self._audio, self._passed, self._heard = self._audio[count:], self._passed + count, self._heard - count
        self._speech = [(max(start - cut, 0.0), stop - cut) for start, stop in self._speech if stop > cut]
        return utterance
