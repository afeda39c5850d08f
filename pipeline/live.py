"""Transcribing live audio: partial segments while someone speaks, and final ones at each pause."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ..core.audio import Audio
from ..core.window import SAMPLE_RATE
from .endpointing import Endpointer, Utterance
from .excerpts import MARGIN
from .options import DecodingOptions
from .transcript import Segment, Transcript

PARTIAL_SECONDS = 1.0  # of audio between two partial segments


def live_segments(
    chunks: Iterable[Audio],
    endpointer: Endpointer,
    decode: Callable[[Utterance, DecodingOptions], Transcript],
    options: DecodingOptions,
    *,
    partials: bool,
) -> Iterator[Segment]:
    """Yield each utterance's segments. A partial one is made only at a chunk's end, so a backlog costs no more.

    An utterance is decoded as soon as a pause begins. If the pause then ends it, its text is there already.
    """
    quick = replace(options, beam_size=1, word_times=False, is_draft=True)
    ready: dict[tuple[float, int], Transcript] = {}  # at most one, by its utterance's extent
    shown: Segment | None = None
    unshown = 0.0  # seconds of the utterance

    def final(utterance: Utterance) -> Iterator[Segment]:
        nonlocal shown, unshown
        segments = (ready.pop(utterance.extent, None) or decode(utterance, options)).segments
        yield from segments or ([replace(shown, text="")] if shown else ())
        shown, unshown = None, 0.0

    for chunk in chunks:
        for utterance in endpointer.feed(chunk):
            yield from final(utterance)
        if not endpointer.is_speaking:
            continue
        utterance, unshown = endpointer.current(), unshown + len(chunk) / SAMPLE_RATE
        if endpointer.pause > MARGIN and utterance.extent not in ready:
            ready = {utterance.extent: (transcript := decode(utterance, options))}
        elif not endpointer.pause and unshown >= (PARTIAL_SECONDS if partials else math.inf):
            transcript = decode(utterance, quick)
        else:
            continue
        unshown = 0.0
        if partials and (segments := transcript.segments):
            times = segments[0].start, segments[-1].end
            shown = replace(segments[0], text=transcript.text, start=times[0], end=times[1], words=(), partial=True)
            yield shown
    yield from final(endpointer.finish())
