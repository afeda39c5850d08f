"""A run, stage by stage: split and cut, train, export, validate, add correctors, score."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ..convert.exports import find_export
from ..core.errors import UserError
from ..core.files import read_json, write_json
from ..core.progress import note
from ..data_prep.clip import SPLITS, Clip
from ..data_prep.corpus import Corpus
from ..eval.leakage import LeakageFilter
from ..eval.schema import BASE, TUNED, Results, ValidationSummary
from ..eval.validation import ValidationSet
from ..recipes.schema import Recipe
from ..train.processes import with_other_processes
from ..train.task import Task
from .baseline import choose_baseline, describe_baseline
from .distillation import compare_with_teacher
from .evaluation import Models, Scored, load_decoders
from .export import export_weights, find_weights
from .job import Job, plan_job, resolve_start
from .replay import choose_replay, ordinary_validation
from .resuming import follow_files, migrate_identity, stored_clips
from .rounds import compare_with_previous, find_previous
from .run_folder import RunFolder

if TYPE_CHECKING:
    from ..train.seq2seq.labels import SoftLabel


def run_recipe(recipe: Recipe) -> Path:
    """Plan and finish a recipe's run, and return its folder."""
    job = plan_job(resolve_start(recipe))
    run = RunFolder.choose(job.recipe, recipe.name, job.identity)
    if not job.earlier:
        job = replace(job, grown_from=find_previous(run, job, any_model=recipe.model == "auto"))
    run_job(job, run)
    return run.path


def run_job(job: Job, run: RunFolder, ceilings: Sequence[float] = ()) -> None:
    """Do the stages that the run still lacks. Each stage's files appear whole or not at all."""
    migrate_identity(run, job.recipe, job.corpus.clips, job.identity)
    run.check(job.identity)
    if run.is_finished():
        follow_files(run, job.recipe, [*job.corpus.clips, *job.replay])
        return
    from ..train.preflight import check_splits  # it imports torch, which takes seconds

    job = job if run.training.exists() else job.with_device_checked()
    corpus, stored = job.split_and_cut(), stored_clips(run, job.corpus.clips)
    corpus = replace(corpus, clips=stored or corpus.clips)  # a resumed run keeps its splits
    check_splits(corpus.clips, None if job.is_ctc else job.base)
    with run.claim(job.recipe, job.identity):
        follow_files(run, job.recipe, [*job.corpus.clips, *job.replay])
        if not run.training.exists():
            train_weights(job, corpus, run, ceilings, is_resumed=bool(stored))
        run.checkpoint.unlink(missing_ok=True)
        training = cast(Results, read_json(run.training, "Delete it to train again."))
        try:
            models = export_models(job, run)
            training["validation"] |= validate_exports(job, corpus, run, models)
            job.correctors.add_to(run.model, corpus)
            run.finish(score_models(job, corpus, run, models).results | training)
        except BaseException:
            note(f"The training is saved in {run.path}. The same command goes on from there.")
            raise


def train_weights(job: Job, corpus: Corpus, run: RunFolder, ceilings: Sequence[float], *, is_resumed: bool) -> None:
    """Record the splits, have the teacher label, train, and save the weights and the training's results."""
    from ..train.finetune import finetune

    recipe, given = job.recipe, corpus.split("train")
    _clips_to_score(job, corpus)  # refuses a run that could not be scored
    replay = [] if job.is_ctc else choose_replay(recipe, job.replay, job.base, corpus)
    if not is_resumed:
        run.inherit_splits(job.earlier)
        recorded = [clip for clip in replay if clip.is_model_labelled]  # the user's own audio
        run.record_corpus(replace(corpus, clips=[*corpus.clips, *recorded]))
    counts = [f"{len(corpus.split(split))} {split}" for split in SPLITS]
    counts += [f"{len(replay)} replayed"] if replay else []
    note(f"Clips: {', '.join(counts)}. Run folder: {run.path}")
    clips, soft_labels = (given, []) if job.is_ctc else _label(job, given, replay)
    validation = ValidationSet.for_training(recipe, corpus), None if job.is_ctc else ordinary_validation(recipe)
    outputs = run.adapter, run.merged, run.checkpoint, run.logs
    inputs = clips, replay, soft_labels, job.evaluation.terms
    task = Task(recipe, job.base, job.start, *inputs, *validation, *outputs, ceilings)
    with with_other_processes(task):
        results = finetune(task)
    results["train"]["restyled_clips"] = sum(old.text != new.text for old, new in zip(given, clips, strict=True))
    write_json(run.training, results)


def _label(job: Job, clips: Sequence[Clip], replay: Sequence[Clip]) -> tuple[list[Clip], list[SoftLabel]]:
    from ..train.device import managed_memory
    from .teaching import TeacherLabels

    with managed_memory():
        teacher = TeacherLabels(job)
        return teacher.restyled(clips), teacher.soft_labels(replay)


def export_models(job: Job, run: RunFolder) -> Models:
    """Convert the tuned model and its baseline for serving, unless that is done."""
    if not run.model.is_dir():
        export_weights(find_weights(run.path), job.recipe.export.quantization, run.model.resolve())
    baseline = choose_baseline(job.recipe, job.base, run.model)
    return {BASE: find_export(baseline, job.recipe.export.quantization), TUNED: run.model}


def validate_exports(job: Job, corpus: Corpus, run: RunFolder, models: Models) -> ValidationSummary:
    """Score both exports on validation, decoded as `transcribe` would. A sweep ranks its runs by the result."""
    validation = ValidationSet.for_training(job.recipe, corpus)
    decoders = load_decoders(models, job.recipe.eval.beam_size)
    if job.recipe.corrector.mode == "term":
        decoders = [decoder.with_options(for_terms=True) for decoder in decoders]
    before, after = map(validation.decode, decoders)
    base, rate = validation.error_rate(before), validation.error_rate(after)
    run.write_validation_counts(validation.counts(after), validation.groups())
    summary = ValidationSummary(metric=validation.metric, yardstick=validation.fingerprint)
    return summary | {"rate": rate, "base": base, "beats_base": rate < base}


def score_models(job: Job, corpus: Corpus, run: RunFolder, models: Models) -> Scored:
    """Score the tuned model beside the base model, and beside any teacher or previous round."""
    split, clips = job.recipe.eval.split, _clips_to_score(job, corpus)
    scored = job.evaluation.score(clips, models, run, LeakageFilter(run.read_splits(), split))
    scored.results |= {"data": corpus.summary(), "split": split}
    scored.results |= describe_baseline(choose_baseline(job.recipe, job.base, run.model), job.base.name, clips, split)
    scored.results["left_out"] = len(corpus.split(split)) - len(clips)
    if job.loader.distillation and not job.recipe.crossval.fold:
        student = run.model, scored.scorer, scored.clean[TUNED]
        scored.results |= compare_with_teacher(job.recipe, job.loader.distillation, *student)
    if job.previous and not job.recipe.crossval.fold:
        scored.results |= compare_with_previous(job.recipe, job.previous, scored)
    return scored


def _clips_to_score(job: Job, corpus: Corpus) -> list[Clip]:
    """Return the scored split, without the clips that an earlier run in this one's lineage learnt from."""
    split = job.recipe.eval.split
    if clips := LeakageFilter(job.earlier.read_splits() if job.earlier else (), split).unseen(corpus.split(split)):
        return clips
    raise UserError(f"The run that this one starts from trained on every {split} clip. Give other speech.")
