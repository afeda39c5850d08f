"""A run that continues wav2vec 2.0's pretraining on untranscribed audio, and leaves a checkpoint to tune."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..convert.checkpoints import WAV2VEC2, find_checkpoint, public_name
from ..core.errors import UserError
from ..core.files import write_json
from ..core.progress import note
from ..data_prep.align.utterances import LONGEST, cut_utterances
from ..data_prep.clip import Clip
from ..data_prep.corpus import Corpus
from ..data_prep.splits import rank
from ..eval.schema import FORMAT, Results
from ..eval.validation import ValidationSet
from ..recipes.schema import Recipe
from ..train.processes import with_other_processes
from ..train.task import Task
from .corpus import CorpusLoader
from .ctc_settings import is_ctc_model, refuse_whisper_settings, with_ctc_defaults
from .identity import identify
from .job import refuse_withdrawn, resolve_start
from .pseudo_labels import read_unlabelled
from .run_folder import RunFolder

MIN_SECONDS = 1.0  # a shorter piece has too few frames to tell apart


def run_pretraining(recipe: Recipe) -> Path:
    """Return the run's folder, which `model=` takes. The same recipe resumes a run that stopped."""
    recipe = resolve_start(recipe)
    if not (is_ctc_model(recipe.model) and (base := find_checkpoint(recipe.model)).kind == WAV2VEC2):
        raise UserError("Name a wav2vec 2.0 checkpoint to go on from, such as model=facebook/wav2vec2-xls-r-300m.")
    if not recipe.pretrain.audio:
        raise UserError("Name the recordings: pretrain.audio=FOLDER.")
    refuse_whisper_settings(recipe)
    refuse_withdrawn(recipe)
    recipe, loader = with_ctc_defaults(recipe, base), CorpusLoader(recipe)
    audio = read_unlabelled("pretrain.audio", loader.recipe, loader.sources, loader.held_out())
    identity = identify("pretrain", recipe, {"pretrain.audio": audio})
    run = RunFolder.choose(recipe, "pretrain", identity)
    run.check(identity)
    if run.is_finished():
        return run.path
    from ..train.finetune import finetune  # it imports torch, which takes seconds

    corpus = _cut_and_split(audio, recipe)
    with run.claim(recipe, identity):
        run.inherit_splits(RunFolder(recipe.train.start_from) if recipe.train.start_from else None)
        run.record_corpus(corpus)
        clips, validation = corpus.split("train"), ValidationSet.of(recipe, corpus.split("validation"))
        note(f"Pieces: {len(clips)} train, {len(validation.clips)} validation. Run folder: {run.path}")
        outputs = run.adapter, run.merged, run.checkpoint, run.logs
        task = Task(recipe, base, None, clips, (), (), [], validation, None, *outputs, is_pretraining=True)
        with with_other_processes(task):
            results = finetune(task)
        write_json(run.results, Results(format=FORMAT, base_model=public_name(base.name)) | results)
        run.checkpoint.unlink()
    return run.path


def _cut_and_split(audio: Sequence[Clip], recipe: Recipe) -> Corpus:
    """Nothing is chosen on the validation pieces but an epoch, so they may share a recording with the others."""
    clips = [clip for clip in cut_utterances(audio, LONGEST, only_speech=True) if clip.seconds >= MIN_SECONDS]
    if len(clips) < 2:
        raise UserError(f"pretrain.audio holds too little speech: fewer than two pieces of {MIN_SECONDS:g} s.")
    count = min(max(1, round(recipe.data.validation * len(clips))), recipe.train.validation_clips)
    ranked = enumerate(sorted(clips, key=rank))
    return Corpus([replace(clip, split="validation" if place < count else "train") for place, clip in ranked])
