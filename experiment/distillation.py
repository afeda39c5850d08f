"""Distillation: a teacher's pseudo-labels for untranscribed audio, and the teacher's scores beside the student's."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..convert.checkpoints import public_name
from ..convert.exports import find_export
from ..core.errors import UserError
from ..core.progress import note
from ..data_prep.capitals import lower_capitals
from ..data_prep.clip import SPLITS, Clip
from ..data_prep.corpus import Corpus, assigned_clips, distinct_audio
from ..data_prep.marks import AudioSet
from ..data_prep.sources import Sources
from ..data_prep.splits import assign_splits
from ..eval.decoding import CorpusDecoder
from ..eval.latency import clips_to_time, time_decoder
from ..eval.leakage import LeakageFilter
from ..eval.results import contrast
from ..eval.schema import Results
from ..eval.scoring import Scorer
from ..eval.untranscribed import scored_texts
from ..pipeline.manifest import weights_file
from ..recipes.schema import Recipe
from .pseudo_labels import pseudo_label, read_unlabelled, with_languages
from .run_folder import RunFolder


@dataclass(frozen=True)
class Distillation:
    teacher: Path  # an export
    clips: list[Clip]  # model-labelled, and with their splits
    dropped: Counter[str]  # by the reason


def label_with_teacher(recipe: Recipe, corpus: Corpus, sources: Sources) -> Distillation:
    """Pseudo-label `distill.audio`. All labels train, except for the splits that the corpus itself lacks."""
    settings, transcribed = recipe.distill, assigned_clips(corpus, recipe.data)
    assert settings.teacher
    held_out, known = [clip for clip in transcribed if clip.split != "train"], AudioSet(transcribed)
    audio = read_unlabelled("distill.audio", recipe, sources, held_out)
    if not (audio := [clip for clip in distinct_audio(audio) if clip not in known]):
        raise UserError("distill.audio: all of it is transcribed in data.path. Give other recordings.")
    teacher = find_export(settings.teacher, recipe.export.quantization)
    audio = with_languages(audio, recipe, teacher, transcribed)

    note(f"Labelling {sum(clip.seconds for clip in audio) / 3600:.2f} hours with {public_name(settings.teacher)}.")
    clips, dropped = pseudo_label(audio, teacher, settings.confidence, settings.agreement)
    reasons = ", ".join(f"{count} for {reason}" for reason, count in dropped.items())
    note(f"Kept {len(clips)} labels" + (f", and dropped {reasons}." if reasons else "."))
    if not clips:
        raise UserError("The teacher was sure of no label. Tune it first, or lower distill.confidence and .agreement.")
    have = {clip.split for clip in transcribed}
    have = set(SPLITS) if "" in have else have  # those are cut from the segments of a long recording
    clips = assign_splits([replace(clip, split="") for clip in lower_capitals(clips)[0]], recipe.data)
    return Distillation(teacher, [replace(c, split="train") if c.split in have else c for c in clips], dropped)


def compare_with_teacher(
    recipe: Recipe, distillation: Distillation, student: Path, scorer: Scorer, hypotheses: Sequence[str]
) -> Results:
    """Score the teacher beside the student's hypotheses, on the clips that the teacher did not learn from either."""
    name, beam_size = recipe.distill.teacher or "", recipe.eval.beam_size
    run = RunFolder.around(Path(name)) if Path(name).is_absolute() else None
    leakage = LeakageFilter(run.read_splits() if run else (), recipe.eval.split)
    rows = [row for row, clip in enumerate(scorer.clips) if leakage.unseen([clip])]
    if not (clips := [scorer.clips[row] for row in rows]):
        note("The teacher trained on every scored clip, so it is not compared with the student.")
        return {}
    teacher = CorpusDecoder.load("teacher", distillation.teacher, beam_size, cached=True)
    pair = {"teacher": scored_texts(clips, teacher.decode(clips)), "student": [hypotheses[row] for row in rows]}
    scores = contrast(Scorer(clips, scorer.rules), pair, recipe.eval.normalizer)
    for decoder in (teacher, CorpusDecoder.load("student", student, beam_size)):
        size = weights_file(decoder.recognizer.folder).stat().st_size
        seconds, _ = time_decoder(decoder, clips_to_time(clips), None)
        scores["systems"][decoder.name] |= {"megabytes": size / 1e6, "seconds": seconds}
    labels = {"kept": len(distillation.clips), "dropped": dict(distillation.dropped)}
    return {"distill": {"teacher": public_name(name), "labels": labels, **scores}}
