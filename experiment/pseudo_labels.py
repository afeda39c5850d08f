"""Pseudo-labels: reading untranscribed audio, and labelling it with a model's hypotheses."""

import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from ..core.errors import UserError, refuse
from ..core.languages import language_code
from ..core.text import spaced_words
from ..core.window import FRAMING_TOKENS, PRINTABLE_TOKENS
from ..data_prep.checks.audio import check_audio
from ..data_prep.clip import LABEL_COLUMN, MODEL_LABELLED, Clip, SentenceTime, stand_ins_of
from ..data_prep.languages import whisper_language
from ..data_prep.marks import marks_of
from ..data_prep.problems import note_problems
from ..data_prep.sources import Sources
from ..data_prep.unchecked import Certainty
from ..eval.decoding import CorpusDecoder
from ..pipeline.manifest import Manifest, is_ctc_export
from ..pipeline.matching import words_of
from ..pipeline.options import BEAM_SIZE
from ..pipeline.transcript import Segment, Transcript
from ..recipes.schema import Recipe


@dataclass(frozen=True)
class PseudoLabel:
    clip: Clip  # with the hypothesis as its text
    segments: Sequence[Segment]
    certainty: Certainty  # of its least sure segment
    fault: str  # silence, loops or length, if it has one


def pseudo_label(
    clips: Sequence[Clip], model: Path, confidence: float = 0.0, agreement: float = 0.0
) -> tuple[list[Clip], Counter[str]]:
    """Return the clips with the model's hypotheses as their text, and how many were dropped for each reason."""
    kept, dropped = [], Counter[str]()
    for label in label_clips(clips, CorpusDecoder.load("labelling", model, BEAM_SIZE, cached=True)):
        if reason := label.fault or label.certainty.shortfall(Certainty(confidence, agreement)):
            dropped[reason] += 1
        else:
            kept.append(label.clip)
    return kept, dropped


def label_clips(clips: Sequence[Clip], decoder: CorpusDecoder) -> Iterator[PseudoLabel]:
    """A long recording gives a label for each segment. A clip that names no language gets the one that is detected."""
    is_ctc = is_ctc_export(decoder.recognizer.folder)
    for whole, transcript in zip(clips, decoder.decode(clips), strict=True):
        for clip, segments in _clips(whole, transcript):
            tokens = 0 if is_ctc else len(decoder.recognizer.whisper.tokens.encode(clip.text))
            faults = {
                "silence": not segments,
                "loops": any(one.looped or one.end <= one.start for one in segments),
                "length": clip.is_long or tokens > PRINTABLE_TOKENS - FRAMING_TOKENS,
            }
            confidence = min((math.exp(one.log_probability) for one in segments), default=0)
            certainty = Certainty(confidence, min(map(beam_agreement, segments), default=0))
            yield PseudoLabel(clip, segments, certainty, next(filter(faults.get, faults), ""))


def with_languages(audio: Sequence[Clip], recipe: Recipe, model: Path, transcribed: Sequence[Clip] = ()) -> list[Clip]:
    """Give the clips that name no language the recipe's, or the corpus's, or the model's, to choose among."""
    languages = [*map(language_code, recipe.data.language)] or sorted({clip.language for clip in transcribed})
    candidates, tokens = ",".join(languages or Manifest.read(model).languages), stand_ins_of(transcribed)
    audio = [replace(clip, language=clip.language or candidates) for clip in audio]
    return [replace(clip, stand_in=tokens.get(clip.language, "")) for clip in audio]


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


def read_unlabelled(
    key: str, recipe: Recipe, sources: Sources, held_out: Sequence[Clip] = (), keep: Callable[[Clip], bool] = bool
) -> list[Clip]:
    """Read the audio that a recipe's key names, without text, and without held-out recordings and speakers."""
    barred = {mark for clip in held_out for mark in marks_of(clip)}
    usable = []
    for path in (path for name, path in recipe.corpora() if name == key):
        rows = sources.read(key, path)
        wanted = (clip for clip in rows.clips if clip.split != "test" and keep(clip))
        clips, problems = check_audio([_untranscribed(clip, key, recipe) for clip in wanted])
        problems = [*rows.problems, *problems]
        if not recipe.data.skip_broken:
            heading = f"{key}: some audio cannot be read. Remove it, or give data.skip_broken=true."
            refuse(heading, [str(problem) for problem in problems if problem.kind == "unreadable audio"])
        note_problems(problems)
        broken = {problem.origin for problem in problems if problem.broken}
        if not (clips := [clip for clip in clips if clip.origin not in broken and barred.isdisjoint(marks_of(clip))]):
            raise UserError(f"{key}: {path} has no audio, apart from what is transcribed, excluded or held out.")
        usable += clips
    return usable


def _untranscribed(clip: Clip, key: str, recipe: Recipe) -> Clip:
    """Drop a clip's text. It keeps its speakers, so that they can withdraw."""
    try:
        language = clip.language and whisper_language(clip.language, recipe.data.stand_in)
    except UserError as error:
        raise UserError(f"{key}: {error}") from None
    columns = {name: cell for name, cell in clip.columns.items() if name == LABEL_COLUMN}
    return replace(clip, text="", sentences=(), columns=columns, language=language)
