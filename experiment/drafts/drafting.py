"""Cutting and transcribing the speech that still lacks a transcript."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...core.errors import UserError
from ...core.progress import note
from ...core.tables import Row
from ...data_prep.align.utterances import cut_utterances
from ...data_prep.clip import MAX_CLIP_SECONDS, Clip, is_model_labelled
from ...data_prep.corpus import distinct_audio
from ...data_prep.marks import AudioSet, held_out_marks, marks_of
from ...data_prep.sources import Sources
from ...eval.decoding import CorpusDecoder
from ...pipeline.manifest import Manifest, is_ctc_export
from ...recipes.schema import Recipe
from ..pseudo_labels import PseudoLabel, label_clips, read_unlabelled, with_languages
from ..stand_ins import give_stand_ins


def make_drafts(recipe: Recipe, sources: Sources, model: Path, splits: Sequence[Row]) -> list[PseudoLabel]:
    """Return the drafts, the least confident first and those without text last. `splits` are of the model's run."""
    recordings = read_unlabelled("draft.audio", recipe, sources, keep=lambda clip: clip.is_unchecked or not clip.text)
    clips = with_languages(_new_utterances(distinct_audio(recordings), splits), recipe, model)
    if not is_ctc_export(model) and all(map(_given_language, clips)):
        earlier = Manifest.read(model).stand_ins
        clips = give_stand_ins(clips, recipe.data.stand_in, lambda: earlier, lambda: model, same_script=True)
    decoder = CorpusDecoder.load("drafts", model, recipe.eval.beam_size, cached=True).with_options(word_times=True)
    labels = map(_as_draft, label_clips(clips, decoder), clips, strict=True)
    return sorted(labels, key=lambda label: (not label.clip.text, label.certainty.confidence))


def _new_utterances(recordings: Sequence[Clip], splits: Sequence[Row]) -> list[Clip]:
    """Leave out what earlier rounds transcribed, and the speakers and recordings that they hold out."""
    transcribed = [row for row in splits if not is_model_labelled(row)]
    barred, known = held_out_marks(transcribed), AudioSet(transcribed)
    free = [recording for recording in recordings if marks_of(recording).isdisjoint(barred)]
    clips = cut_utterances(free, MAX_CLIP_SECONDS)
    new = [clip for clip in clips if clip not in known]
    if (held := len(recordings) - len(free)) or len(new) < len(clips):
        note(f"Left out: {len(clips) - len(new)} clip(s) that the run has transcripts of, and {held} held-out file(s).")
    if not new:
        raise UserError("These recordings hold no speech that is left to draft.")
    return new


def _given_language(clip: Clip) -> str:
    """Return the clip's language, unless the model is left to detect it."""
    return "" if "," in clip.language else clip.language


def _as_draft(label: PseudoLabel, clip: Clip) -> PseudoLabel:
    """A faulty draft gets no confidence, so that it is corrected first, and otherwise never trained on.

    A detected language is not kept, as the corrected text shows it better than a few seconds of audio do.
    """
    certainty = label.certainty._replace(confidence=0) if label.fault else label.certainty
    return replace(label, clip=replace(label.clip, language=_given_language(clip)), certainty=certainty)
