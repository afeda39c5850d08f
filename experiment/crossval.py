"""Cross-validation: a run for each fold, scored out of fold, and then the mean of their weights as one run."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..convert.checkpoints import find_checkpoint
from ..convert.weights import save_tuned
from ..core.errors import UserError
from ..core.progress import note
from ..core.tables import write_table
from ..data_prep.clip import Clip
from ..eval.decoding import CorpusDecoder
from ..eval.predictions import clean_hypotheses, read_systems
from ..eval.results import contrast
from ..eval.schema import TUNED, Record, TrainingSummary
from ..eval.scoring import Scorer
from ..eval.untranscribed import scored_texts
from ..pipeline.manifest import Manifest
from ..recipes.schema import Eval, Recipe
from .ctc_settings import uses_ctc
from .evaluation import Scored
from .job import Job, fold_recordings, plan_job, resolve_start
from .resuming import follow_files
from .run import export_models, run_job, score_models
from .run_folder import COMMAND, RunFolder


def run_crossval(recipe: Recipe) -> Path:
    """Return the run folder of the folds' mean, which holds each fold's run."""
    if uses_ctc(recipe := resolve_start(recipe)):
        raise UserError("crossval averages its folds' weights, which the separate heads of CTC models do not allow.")
    job = plan_job(recipe)
    recipe, identity = job.recipe, job.identity | {COMMAND: "crossval"}
    fold_recordings(recipe, job.corpus)  # refuses a corpus that is too small for its folds
    run = RunFolder.choose(recipe, f"{recipe.name}-crossval", identity)
    with run.claim(recipe, identity):
        if run.is_finished():
            return run.path
        follow_files(run, recipe, [])
        folds = [RunFolder(run.path / f"fold-{number + 1}") for number in range(recipe.crossval.folds)]
        for number, fold in enumerate(folds, 1):
            note(f"Fold {number} of {len(folds)}")
            own = recipe.changed("crossval", fold=number).changed("eval", split="test")
            own = own.changed("corrector", mode="none").changed("denoiser", enabled=False)  # only the mean is paired
            run_job(plan_job(own, job.loader), fold)
        corpus = job.split_and_cut()
        run.record_corpus(corpus)
        # Replayed speech, and that of an earlier run, is in the folds' tables alone.
        rows = {tuple(row.items()): row for fold in folds for row in fold.read_splits() if row["split"] != "test"}
        write_table(run.inherited, rows.values())
        if not run.weights.is_dir():
            _merge(job, folds, run)
        models = export_models(job, run)
        job.correctors.add_to(run.model, corpus)
        scored, training = score_models(job, corpus, run, models), _training(corpus.split("train"), folds, run)
        run.finish(scored.results | {"train": training, "crossval": _fold_scores(recipe.eval, folds, scored)})
    return run.path


def _merge(job: Job, folds: Sequence[RunFolder], run: RunFolder) -> None:
    from ..convert.averaging import are_plain, average_adapters, average_weights

    note("Averaging the folds.")
    tunings = [(find_checkpoint(model), adapter) for model, adapter in (fold.tuned() for fold in folds)]
    adapters = [adapter for _, adapter in tunings if adapter]
    model = average_adapters(job.base, adapters) if adapters and are_plain(adapters) else average_weights(tunings)
    each = [Manifest.read(fold.weights) for fold in folds]
    manifest = replace(
        each[0],
        stand_ins={language: token for one in each for language, token in one.stand_ins.items()},
        languages=list(dict.fromkeys(language for one in each for language in one.languages)),
        fitted_seconds=min(one.fitted_seconds for one in each),
        symbols=sorted({symbol for one in each for symbol in one.symbols}),
    )
    save_tuned(model, job.base, run.adapter, run.merged, manifest)


def _training(clips: Sequence[Clip], folds: Sequence[RunFolder], run: RunFolder) -> TrainingSummary:
    each, manifest = [fold.read_results()["train"] for fold in folds], Manifest.read(run.weights)
    seconds, first = sum(one["seconds"] for one in each), each[0]
    del first["losses"], first["lr"]
    first.pop("summed_lr", None)
    return first | {
        "seconds": seconds,
        "clips_per_second": sum(one["seconds"] * one["clips_per_second"] for one in each) / seconds,
        "peak_memory_mb": max(one["peak_memory_mb"] for one in each),
        "clips": len(clips),
        "audio_seconds": sum(clip.seconds for clip in clips),
        "languages": manifest.languages,
        "stand_ins": manifest.stand_ins,
    }


def _fold_scores(settings: Eval, folds: Sequence[RunFolder], scored: Scored) -> Record:
    """Score each fold's model on its own fold, and beside the merged model on the clips that no fold trained on."""
    scorer, records = scored.scorer, []
    pooled: list[Clip] = []
    hypotheses: defaultdict[str, list[str]] = defaultdict(list)
    for fold in folds:
        clips, systems = read_systems(fold.predictions, "en")
        own = clean_hypotheses(systems)
        pooled += clips
        for name, texts in own.items():
            hypotheses[name] += texts
        decoded = CorpusDecoder.load(fold.path.name, fold.model, settings.beam_size).decode(scorer.clips)
        pair = {"fold": scored_texts(scorer.clips, decoded), "merged": scored.clean[TUNED]}
        results = fold.read_results()
        record: Record = {"lr": results["train"]["lr"], "shared_speakers": results["shared_speakers"]}
        record["out_of_fold"] = contrast(Scorer(clips, scorer.rules), own, settings.normalizer)
        records.append(record | {"held_out": contrast(scorer, pair, settings.normalizer)})
    out_of_fold = contrast(Scorer(pooled, scorer.rules), hypotheses, settings.normalizer)
    return {"folds": records, "out_of_fold": out_of_fold}
