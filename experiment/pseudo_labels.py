"""Labels from a model, for audio that has none."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from ..core.text import spaced_words
from ..core.window import FRAMING_TOKENS, PRINTABLE_TOKENS
from ..data_prep.augment.noise import Noise
from ..data_prep.clip import MODEL_LABELLED, Clip, SentenceTime
from ..eval.decoding import CorpusDecoder
from ..pipeline.matching import words_of
from ..pipeline.recognizer import BEAM_SIZE
from ..pipeline.transcript import Segment, Transcript


def label(
    clips: Sequence[Clip], model: Path, confidence: float = 0.0, agreement: float = 0.0
) -> tuple[list[Clip], Counter[str]]:
    """Clips with what the model hears in them, and how many were dropped for each reason.

    A long recording gives a clip for each segment. A clip that names no language gets the one that the model detects.
    """
    decoder = CorpusDecoder("labelling", model, BEAM_SIZE, Noise(), cached=True)
    kept, dropped = [], Counter[str]()
    for whole, heard in zip(clips, decoder.clips(clips), strict=True):
        for clip, segments in _clips(whole, heard):
            tokens = len(decoder.recognizer.tokens.encode(clip.text))
            faults = {
                "silence": not segments,
                "loops": any(one.looped or one.end <= one.start for one in segments),
                "length": clip.is_long or tokens > PRINTABLE_TOKENS - FRAMING_TOKENS,
                "confidence": any(math.exp(one.log_probability) < confidence for one in segments),
                "agreement": any(beam_agreement(one) < agreement for one in segments),
            }
            if reason := next(filter(faults.get, faults), None):
                dropped[reason] += 1
            else:
                kept.append(clip)
    return kept, dropped


def beam_agreement(segment: Segment) -> float:
    """The share of words on which the beam agrees with its best text, each hypothesis counting by its probability."""
    words = words_of(segment.text)
    odds = [(1.0, 1.0)] + [
        (math.exp(log_odds), Levenshtein.normalized_similarity(words, words_of(text)))
        for text, log_odds in segment.alternatives
    ]
    return sum(weight * alike for weight, alike in odds) / sum(weight for weight, _ in odds)


def _clips(clip: Clip, heard: Transcript) -> Iterator[tuple[Clip, Sequence[Segment]]]:
    for segments in [(segment,) for segment in heard.segments] if clip.is_long else [heard.segments]:
        times = [SentenceTime(clip.start + s.start, clip.start + s.end, len(spaced_words(s.text))) for s in segments]
        part = clip.part(times[0].start, times[0].end) if clip.is_long else clip
        text = unicodedata.normalize("NFC", " ".join(segment.text for segment in segments))
        language = segments[0].language if segments else ""
        columns = {**clip.columns, **MODEL_LABELLED}
        yield replace(part, text=text, language=language, sentences=(*times,), columns=columns), segments
