"""Cutting untranscribed recordings at their pauses. No recognizer takes part, so every model gets the same clips."""

import math
from itertools import pairwise

from ...pipeline.excerpts import MARGIN, group_spans
from ...pipeline.sound import cut_at_pauses, find_sound
from ...pipeline.vad import find_speech
from ..clip import Clip
from .recognition import pieces

PAUSE = 0.7  # seconds that end an utterance
LONGEST = 15  # seconds; more is hard to keep in mind while typing


def cut_utterances(recording: Clip) -> list[Clip]:
    """Return a clip for each utterance, with a little of the pauses around it. A short recording stays whole."""
    if not recording.is_long:
        return [recording]
    clips = []
    for piece in pieces(recording):
        speech = find_speech(audio := piece.read())
        stretches = [(spans[0][0], spans[-1][1]) for spans in group_spans(find_sound(audio, speech), math.inf, PAUSE)]
        spans = [part for stretch in stretches for part in cut_at_pauses(stretch, audio, speech, LONGEST)]
        limits = [0, *((end + start) / 2 for (_, end), (start, _) in pairwise(spans)), piece.seconds]
        for (start, end), (low, high) in zip(spans, pairwise(limits), strict=False):
            times = max(start - MARGIN, low), min(end + MARGIN, high)
            clips.append(piece.part(*(round(piece.start + time, 3) for time in times)))
    return clips
