"""A teacher's labels for untranscribed audio, and the teacher beside its student."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..convert.models import find_export, public_name
from ..core.errors import UserError
from ..core.languages import language_code
from ..core.progress import note
from ..core.tokens import stand_ins_of
from ..data_prep.augment.noise import Noise
from ..data_prep.capitals import lower_capitals
from ..data_prep.clip import SPLITS, Clip
from ..data_prep.corpus import Corpus, audio_digest, split_corpus
from ..data_prep.sources import Sources
from ..data_prep.splits import assign_splits
from ..eval.decoding import CorpusDecoder
from ..eval.latency import clips_to_time, time_recognizer
from ..eval.leakage import LeakageFilter
from ..eval.results import contrast
from ..eval.scoring import Record, Scorer
from ..eval.untranscribed import scored_texts
from ..pipeline.manifest import Manifest
from ..pipeline.recognizer import Recognizer
from ..recipes.schema import Recipe
from .pseudo_labels import label
from .run_folder import RunFolder
from .unlabelled import read_unlabelled


@dataclass(frozen=True)
class Distillation:
    teacher: Path  # a CTranslate2 folder
    clips: list[Clip]  # model-labelled, and with their splits
    dropped: Counter[str]  # by the reason


def teach(recipe: Recipe, corpus: Corpus, sources: Sources) -> Distillation:
    """All labels are trained on, except for the splits that the transcribed corpus lacks."""
    settings, transcribed = recipe.distill, [clip for part in split_corpus(corpus, recipe.data) for clip in part]
    assert settings.teacher
    held_out, known = [clip for clip in transcribed if clip.split != "train"], {clip.sound_hash for clip in transcribed}
    audio = read_unlabelled("distill.audio", recipe, sources, held_out)
    audio = list({key: clip for clip in audio if (key := clip.sound_hash or audio_digest(clip)) not in known}.values())
    if not audio:
        raise UserError("distill.audio: all of it is transcribed in data.path. Give other recordings.")
    teacher = find_export(settings.teacher, recipe.export.quantization)
    languages = [*map(language_code, recipe.data.language)] or sorted({clip.language for clip in transcribed})
    languages = languages or Manifest.read(teacher).languages
    tokens = stand_ins_of(transcribed)
    # The recognizer chooses among several languages.
    audio = [
        replace(c, language=(own := c.language or ",".join(languages)), stand_in=tokens.get(own, "")) for c in audio
    ]

    note(f"Labelling {sum(clip.seconds for clip in audio) / 3600:.2f} hours with {public_name(settings.teacher)}.")
    clips, dropped = label(audio, teacher, settings.confidence, settings.agreement)
    reasons = ", ".join(f"{count} for {reason}" for reason, count in dropped.items())
    note(f"Kept {len(clips)} labels" + (f", and dropped {reasons}." if reasons else "."))
    if not clips:
        raise UserError("The teacher was sure of no label. Tune it first, or lower distill.confidence and .agreement.")
    have = {clip.split for clip in transcribed}
    have = set(SPLITS) if "" in have else have  # those are cut from the segments of a long recording
    clips = assign_splits([replace(clip, split="") for clip in lower_capitals(clips)[0]], recipe.data)
    return Distillation(teacher, [replace(c, split="train") if c.split in have else c for c in clips], dropped)


def beside_teacher(
    recipe: Recipe, teaching: Distillation, student: Path, scorer: Scorer, clean: Mapping[str, Sequence[str]]
) -> Record:
    """For results.json. Both are scored on the clips that the teacher, if it is a run, did not learn from either."""
    name, beam = recipe.distill.teacher or "", recipe.eval.beam_size
    run = RunFolder.around(Path(name)) if Path(name).is_absolute() else None
    fresh = set(map(id, LeakageFilter(run.read_splits() if run else (), recipe.eval.split).fresh(scorer.clips)))
    rows = [row for row, clip in enumerate(scorer.clips) if id(clip) in fresh]
    if not (clips := [scorer.clips[row] for row in rows]):
        note("The teacher trained on every scored clip, so it is not set beside the student.")
        return {}
    decoder = CorpusDecoder("teacher", teaching.teacher, beam, Noise(), cached=True)
    heard = {"teacher": scored_texts(clips, decoder.clips(clips)), "student": [clean["tuned"][row] for row in rows]}
    record = contrast(Scorer(clips, scorer.rules), heard, recipe.eval.normalizer)
    timed = clips_to_time(clips)
    for role, folder in (("teacher", teaching.teacher), ("student", student)):
        recognizer = Recognizer(folder, beam, corrector="none", denoise=False)
        seconds = time_recognizer(recognizer, timed, [clip.read() for clip in timed])[0]
        record["systems"][role] |= {"megabytes": (folder / "model.bin").stat().st_size / 1e6, "seconds": seconds}
    labels = {"kept": len(teaching.clips), "dropped": dict(teaching.dropped)}
    return {"distill": {"teacher": public_name(name), "labels": labels, **record}}
