"""`crossval`: a model for each fold, scored out of fold, and then their mean as one run."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..convert.checkpoints import find_checkpoint
from ..convert.ctranslate2 import save_tuned
from ..core.errors import UserError
from ..core.progress import note
from ..core.tables import write_table
from ..data_prep.augment.noise import Noise
from ..data_prep.clip import Clip
from ..data_prep.prepared import write_corpus
from ..data_prep.problems import write_problems, write_removals
from ..eval.decoding import CorpusDecoder
from ..eval.results import contrast
from ..eval.scoring import Record, Scorer
from ..eval.untranscribed import scored_texts
from ..experiment.corpus import CorpusLoader
from ..experiment.job import Job, fold_recordings, plan_job, settle
from ..experiment.resuming import follow_files
from ..experiment.run_folder import COMMAND, RunFolder
from ..pipeline.manifest import Manifest
from ..recipes.loader import load_recipe
from ..train.processes import Tune, lead
from .score import clean_hypotheses, read_systems
from .train import export_run, run_job, score_run


def crossval(*settings: str) -> Path | None:
    """Returns the merged model's run folder, which holds each fold's; None in all processes but the main one."""
    return lead(lambda tune: _crossval(settings, tune))


def _crossval(settings: Sequence[str], tune: Tune) -> Path:
    recipe = settle(load_recipe(settings))
    if recipe.crossval.fold:
        raise UserError("crossval.fold is for `whisper-adapt train`, which then trains that fold alone.")
    job = plan_job(recipe, CorpusLoader(recipe))
    recipe, identity = job.recipe, job.identity | {COMMAND: "crossval"}
    fold_recordings(recipe, job.loader)
    run = RunFolder.choose(recipe, f"{recipe.name}-crossval", identity)
    with run.claim(recipe, identity):
        if run.is_finished():
            note(f"{run.path} is already finished.")
            return run.path
        follow_files(run, recipe, [])
        folds = [RunFolder(run.path / f"fold-{number + 1}") for number in range(recipe.crossval.folds)]
        for number, fold in enumerate(folds, 1):
            note(f"Fold {number} of {len(folds)}")
            own = recipe.changed("crossval", fold=number).changed("eval", split="test")
            own = own.changed("corrector", mode="none").changed("denoiser", enabled=False)  # only the mean is paired
            run_job(plan_job(own, job.loader), fold, tune)
        write_corpus(run.splits, job.clips, hashed=True)
        write_problems(run.problems, job.loader.segments.problems)
        write_removals(run.removals, job.loader.corpus.removals)
        # Replayed speech, and that of an earlier run, is in the folds' tables alone.
        rows = {tuple(row.items()): row for fold in folds for row in fold.read_splits() if row["split"] != "test"}
        write_table(run.inherited, rows.values())
        if not run.weights.is_dir():
            _merge(job, folds, run)
        facts = {"train": _training(job, folds, run)}
        score_run(job, run, export_run(job, run), facts, lambda scorer, heard: _scores(job, folds, scorer, heard))
    return run.path


def _merge(job: Job, folds: Sequence[RunFolder], run: RunFolder) -> None:
    from ..convert.averaging import are_plain, average_adapters, average_weights

    note("Averaging the folds.")
    tunings = [(find_checkpoint(model), adapter) for model, adapter in (fold.tuned() for fold in folds)]
    adapters = [adapter for _, adapter in tunings if adapter]
    model = average_adapters(job.checkpoint, adapters) if adapters and are_plain(adapters) else average_weights(tunings)
    each = [Manifest.read(fold.weights) for fold in folds]
    facts = replace(
        each[0],
        stand_ins={language: token for one in each for language, token in one.stand_ins.items()},
        languages=list(dict.fromkeys(language for one in each for language in one.languages)),
        fitted_seconds=min(one.fitted_seconds for one in each),
        symbols=sorted({symbol for one in each for symbol in one.symbols}),
    )
    save_tuned(model, job.checkpoint, run.adapter, run.merged, facts)


def _training(job: Job, folds: Sequence[RunFolder], run: RunFolder) -> Record:
    each, clips = [fold.read_results()["train"] for fold in folds], job.split("train")
    seconds, facts = sum(one["seconds"] for one in each), Manifest.read(run.weights)
    return {key: value for key, value in each[0].items() if key not in ("losses", "lr")} | {
        "seconds": seconds,
        "clips_per_second": sum(one["seconds"] * one["clips_per_second"] for one in each) / seconds,
        "peak_memory_mb": max(one["peak_memory_mb"] for one in each),
        "clips": len(clips),
        "audio_seconds": sum(clip.seconds for clip in clips),
        "languages": facts.languages,
        "stand_ins": facts.stand_ins,
    }


def _scores(job: Job, folds: Sequence[RunFolder], scorer: Scorer, heard: Mapping[str, Sequence[str]]) -> Record:
    """Each fold's model on its own fold, and beside the merged model on the clips that no fold trained on."""
    settings, records = job.recipe.eval, []
    pooled: list[Clip] = []
    hypotheses: defaultdict[str, list[str]] = defaultdict(list)
    for fold in folds:
        clips, systems = read_systems(fold.predictions, "en")
        own = clean_hypotheses(systems)
        pooled += clips
        for name, texts in own.items():
            hypotheses[name] += texts
        decoded = CorpusDecoder(fold.path.name, fold.model, settings.beam_size, Noise(), cached=False).clips(
            scorer.clips
        )
        pair = {"fold": scored_texts(scorer.clips, decoded), "merged": heard["tuned"]}
        results = fold.read_results()
        records.append(
            {
                "lr": results["train"]["lr"],
                "shared_speakers": results["shared_speakers"],
                "out_of_fold": contrast(Scorer(clips, scorer.rules), own, settings.normalizer),
                "held_out": contrast(scorer, pair, settings.normalizer),
            }
        )
    out_of_fold = contrast(Scorer(pooled, scorer.rules), hypotheses, settings.normalizer)
    return {"crossval": {"folds": records, "out_of_fold": out_of_fold}}
