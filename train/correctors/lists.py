"""The lists that term mode learns from: Whisper's odds of each term, in speech that it was not tuned on."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ...data_prep.clip import Clip
from ...data_prep.splits import rank
from ...eval.decoding import CorpusDecoder
from ...pipeline.matching import Matchers
from ...pipeline.transcript import Segment

LOUDER = 3  # decibels: one more level, below the lowest that is validated
MAX_DRAWS = 100  # of noise for one clip


class SpottedList(NamedTuple):
    segment: Segment
    said: set[str]  # the terms in its clip's transcript


def decode_lists(
    decoder: CorpusDecoder, clips: Sequence[Clip], snrs: Sequence[float], count: int
) -> Iterator[SpottedList]:
    """Decode `count` times, with the clips in turn and each time in other noise."""
    if not (clips and decoder.options.spotted):
        return
    clips, matchers = sorted(clips, key=rank), Matchers(decoder.options.spotted.terms)
    noisy = *snrs, min(snrs), min(snrs) - LOUDER
    for draw, done in enumerate(islice(range(0, count, len(clips)), MAX_DRAWS)):
        levels = (None, *noisy) if draw <= len(noisy) else noisy  # by then, each clip has been decoded clean
        for place, snr in enumerate(levels, draw):
            some = clips[place % len(levels) : count - done : len(levels)]
            for clip, found in zip(some, decoder.decode(some, snr, "the corrector's clips", draw), strict=True):
                if len(found.segments) == 1:  # of several, the transcript does not say which one holds a term
                    said = {term.text for term in matchers[clip.language].find_all(clip.text)}
                    yield SpottedList(found.segments[0], said)
