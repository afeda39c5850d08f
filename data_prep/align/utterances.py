"""Cutting untranscribed recordings at their pauses. No recognizer takes part, so every model gets the same clips."""

import math
from collections.abc import Sequence
from itertools import pairwise

from ...core.hardware import cores
from ...core.progress import parallel_map
from ...pipeline.excerpts import MARGIN, group_spans
from ...pipeline.sound import cut_at_pauses, find_sound
from ...pipeline.vad import find_speech
from ..clip import Clip
from .recognition import pieces

PAUSE = 0.7  # seconds that end an utterance
LONGEST = 15  # seconds: more is hard to keep in mind while typing, and wav2vec 2.0 is pretrained on no more


def cut_utterances(recordings: Sequence[Clip], whole_seconds: float, *, only_speech: bool = False) -> list[Clip]:
    """Return a clip for each utterance, with a little of the pauses around it. Up to `whole_seconds`, none is cut.

    With `only_speech`, sound in which the VAD finds none is left out, however loud it is.
    """

    def cut(piece: Clip) -> list[Clip]:
        speech = find_speech(audio := piece.read())
        groups = group_spans(speech if only_speech else find_sound(audio, speech), math.inf, PAUSE)
        stretches = [(spans[0][0], spans[-1][1]) for spans in groups]
        spans = [part for one in stretches for part in cut_at_pauses(one, audio, speech, LONGEST - 2 * MARGIN)]
        limits = pairwise([0, *((end + start) / 2 for (_, end), (start, _) in pairwise(spans)), piece.seconds])
        return [
            piece.part(*(round(piece.start + time, 3) for time in (max(start - MARGIN, low), min(end + MARGIN, high))))
            for (start, end), (low, high) in zip(spans, limits, strict=False)  # without speech, there is no span
        ]

    long = [piece for recording in recordings if recording.seconds > whole_seconds for piece in pieces(recording)]
    parts = parallel_map("Finding utterances", cut, long, cores())
    return [one for one in recordings if one.seconds <= whole_seconds] + [clip for part in parts for clip in part]
