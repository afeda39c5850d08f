"""Pseudo-labels: reading untranscribed audio, and labelling it with a model's hypotheses."""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from ..core.errors import UserError, refuse
from ..core.files import file_digest
from ..core.text import spaced_words
from ..core.window import FRAMING_TOKENS, PRINTABLE_TOKENS
from ..data_prep.checks.audio import check_audio
from ..data_prep.clip import LABEL_COLUMN, MODEL_LABELLED, Clip, SentenceTime
from ..data_prep.languages import whisper_language
from ..data_prep.problems import note_problems
from ..data_prep.sources import Sources
from ..eval.decoding import CorpusDecoder
from ..pipeline.manifest import is_ctc_export
from ..pipeline.matching import words_of
from ..pipeline.options import BEAM_SIZE
from ..pipeline.transcript import Segment, Transcript
from ..recipes.schema import Recipe


def pseudo_label(
    clips: Sequence[Clip], model: Path, confidence: float = 0.0, agreement: float = 0.0
) -> tuple[list[Clip], Counter[str]]:
    """Return the clips with the model's hypotheses as their text, and how many were dropped for each reason.

    A long recording gives a clip for each segment. A clip that names no language gets the one that the model detects.
    """
    decoder = CorpusDecoder.load("labelling", model, BEAM_SIZE, cached=True)
    is_ctc, kept, dropped = is_ctc_export(model), [], Counter[str]()
    for whole, transcript in zip(clips, decoder.decode(clips), strict=True):
        for clip, segments in _clips(whole, transcript):
            tokens = 0 if is_ctc else len(decoder.recognizer.whisper.tokens.encode(clip.text))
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
    """Return the share of words on which the N-best list agrees with its best text, weighted by probability."""
    words = words_of(segment.text)
    odds = [(1.0, 1.0)] + [
        (math.exp(log_odds), Levenshtein.normalized_similarity(words, words_of(text)))
        for text, log_odds in segment.alternatives
    ]
    return sum(weight * similarity for weight, similarity in odds) / sum(weight for weight, _ in odds)


def _clips(clip: Clip, transcript: Transcript) -> Iterator[tuple[Clip, Sequence[Segment]]]:
    for segments in [(segment,) for segment in transcript.segments] if clip.is_long else [transcript.segments]:
        times = [SentenceTime(clip.start + s.start, clip.start + s.end, len(spaced_words(s.text))) for s in segments]
        part = clip.part(times[0].start, times[0].end) if clip.is_long else clip
        text = unicodedata.normalize("NFC", " ".join(segment.text for segment in segments))
        language = segments[0].language if segments else ""
        columns = {**clip.columns, **MODEL_LABELLED}
        yield replace(part, text=text, language=language, sentences=(*times,), columns=columns), segments


def read_unlabelled(key: str, recipe: Recipe, sources: Sources, held_out: Sequence[Clip]) -> list[Clip]:
    """Read the audio that a recipe's key names, without text, and without held-out recordings and speakers."""
    barred = {mark for clip in held_out for mark in _marks(clip)}
    usable = []
    for path in (path for name, path in recipe.corpora() if name == key):
        rows = sources.read(key, path)
        clips, problems = check_audio([_untranscribed(c, key, recipe) for c in rows.clips if c.split != "test"])
        problems = [*rows.problems, *problems]
        if not recipe.data.skip_broken:
            heading = f"{key}: some audio cannot be read. Remove it, or give data.skip_broken=true."
            refuse(heading, [str(problem) for problem in problems if problem.kind == "unreadable audio"])
        note_problems(problems)
        broken = {problem.origin for problem in problems if problem.broken}
        if not (clips := [clip for clip in clips if clip.origin not in broken and barred.isdisjoint(_marks(clip))]):
            raise UserError(f"{key}: {path} has no audio, apart from what is excluded or held out for scoring.")
        usable += clips
    return usable


def _marks(clip: Clip) -> set[str]:
    """Return the keys that a clip shares with any other clip of its speaker or its recording, under any name."""
    speaker = clip.speaker and f"speaker {clip.speaker}"
    return {file_digest(clip.audio), clip.recording_hash, clip.sound_hash, speaker} - {""}


def _untranscribed(clip: Clip, key: str, recipe: Recipe) -> Clip:
    """Drop a clip's text. It keeps its speakers, so that they can withdraw."""
    try:
        language = clip.language and whisper_language(clip.language, recipe.data.stand_in)
    except UserError as error:
        raise UserError(f"{key}: {error}") from None
    columns = {name: cell for name, cell in clip.columns.items() if name == LABEL_COLUMN}
    return replace(clip, text="", sentences=(), columns=columns, language=language)
