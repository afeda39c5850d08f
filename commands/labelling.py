"""Labels from a model, for audio that has none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..core.window import FRAMING_TOKENS, PRINTABLE_TOKENS
from ..data_prep.clip import Clip, SentenceTime
from ..data_prep.noise import Noise
from ..pipeline.recognizer import BEAM_SIZE
from ..pipeline.transcript import Transcript
from .decoding import Decoder

LABELLED = {"labelled_by": "model"}


def label(clips: Sequence[Clip], model: Path) -> list[Clip]:
    """Clips with what the model hears in them; a long recording gives one for each segment. Loops are left out.

    A clip that names no language gets the one that the model detects.
    """
    decoder = Decoder("labelling", model, BEAM_SIZE, Noise(), cached=True)
    labelled = (one for clip, heard in zip(clips, decoder.clips(clips), strict=True) for one in _clips(clip, heard))
    room = PRINTABLE_TOKENS - FRAMING_TOKENS
    return [clip for clip in labelled if not clip.is_long and len(decoder.recognizer.tokens.encode(clip.text)) <= room]


def _clips(clip: Clip, heard: Transcript) -> Iterator[Clip]:
    for segments in [[segment] for segment in heard.segments] if clip.is_long else [heard.segments]:
        times = [SentenceTime(clip.start + s.start, clip.start + s.end, len(s.text.split())) for s in segments]
        if not segments or any(segment.looped or segment.end <= segment.start for segment in segments):
            continue
        start, end = (times[0].start, times[0].end) if clip.is_long else (clip.start, clip.end)
        text, language = " ".join(segment.text for segment in segments), segments[0].language
        yield replace(clip, text=text, language=language, start=start, end=end, sentences=(*times,), columns=LABELLED)
