"""The lists that term mode learns from: Whisper's odds of each term, in speech that it was not tuned on."""

from collections.abc import Iterator, Sequence
from itertools import batched, cycle, islice
from itertools import count as counter
from typing import NamedTuple

from ...data_prep.clip import Clip
from ...data_prep.splits import rank
from ...eval.decoding import CorpusDecoder
from ...pipeline.matching import Matchers
from ...pipeline.transcript import Segment

LOUDER = 3  # decibels: one more level, below the lowest that is validated
MAX_DRAWS = 20  # of noise for one clip at one level


class SpottedList(NamedTuple):
    segment: Segment
    said: set[str]  # the terms in its clip's transcript


def decode_lists(
    decoder: CorpusDecoder, clips: Sequence[Clip], snrs: Sequence[float], count: int
) -> Iterator[SpottedList]:
    """Share `count` decodings equally among several levels of noise, with at least one each. The clips take turns."""
    if not (clips and decoder.options.spotted):
        return
    turns, matchers = cycle(sorted(clips, key=rank)), Matchers(decoder.options.spotted.terms)
    levels, draws = (None, *snrs, min(snrs), min(snrs) - LOUDER), counter()
    for snr in levels:
        share = min(max(count // len(levels), 1), len(clips) * (1 if snr is None else MAX_DRAWS))
        for some, draw in zip(batched(islice(turns, share), len(clips), strict=False), draws, strict=False):
            for clip, found in zip(some, decoder.decode(some, snr, "the corrector's clips", draw), strict=True):
                if len(found.segments) == 1:  # of several, the transcript does not say which one holds a term
                    said = {term.text for term in matchers[clip.language].find_all(clip.text)}
                    yield SpottedList(found.segments[0], said)
