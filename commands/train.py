"""`train`: from a corpus to a tuned, exported and scored model."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..convert.ctranslate2 import export_untuned
from ..convert.models import public_name
from ..core.errors import UserError
from ..core.files import read_json
from ..core.progress import note
from ..data_prep.clip import SPLITS, Clip
from ..data_prep.prepared import write_corpus
from ..data_prep.problems import write_problems, write_removals
from ..eval.leakage import LeakageFilter
from ..eval.scoring import Record
from ..experiment.corpus import CorpusLoader
from ..experiment.distillation import beside_teacher
from ..experiment.evaluation import Extra
from ..experiment.job import Job, plan_job, settle
from ..experiment.replay import label_replay
from ..experiment.resuming import follow_files, migrate_identity, stored_clips
from ..experiment.run_folder import RunFolder
from ..recipes.loader import load_recipe
from ..train.finetune import Task, try_device
from ..train.processes import Tune, lead
from .export import export


def train(*settings: str) -> Path | None:
    """Run `key=value` settings, and return the run folder; None in all processes but the main one.

    The same settings resume a run that stopped, and leave a finished one as it is.
    """

    def command(tune: Tune) -> Path:
        recipe = settle(load_recipe(settings))
        job = plan_job(recipe, CorpusLoader(recipe))
        run = RunFolder.choose(job.recipe, recipe.name, job.identity)
        run_job(job, run, tune)
        return run.path

    return lead(command)


def run_job(job: Job, run: RunFolder, tune: Tune, ceilings: Sequence[float] = ()) -> None:
    """Do what is still missing of a run."""
    recipe, identity, corpus = job.recipe, job.identity, job.loader.corpus.clips
    migrate_identity(run, recipe, corpus, identity)
    run.check(identity)
    if run.is_finished():
        follow_files(run, recipe, [*corpus, *job.replay])
        note(f"{run.path} is already finished.")
        return
    job = replace(job, stored=stored_clips(run, corpus))
    if not run.training.exists():
        from ..train.limits import check_limits

        if not job.tried:
            try_device(recipe, job.checkpoint, job.start)
        check_limits(job.clips, job.checkpoint)
    with run.claim(recipe, identity):
        follow_files(run, recipe, [*corpus, *job.replay])
        if not run.training.exists():
            tune(_task(job, run, ceilings))
        run.checkpoint.unlink(missing_ok=True)
        facts = read_json(run.training, "Delete it to train again.")
        try:
            base = export_run(job, run)
            facts["validation"] |= _validate_served(job, base, run.model)
            score_run(job, run, base, facts)
        except BaseException:
            note(f"The training is saved in {run.path}. The same command goes on from there.")
            raise


def _validate_served(job: Job, base: Path, tuned: Path) -> Record:
    """Both exports' error rates as `transcribe` decodes them. Those of the epochs only chose among the epochs."""
    yardstick, beam_size = job.yardstick, job.recipe.eval.beam_size
    untuned = yardstick.error_rate(yardstick.hear("base", base, beam_size))
    rate = yardstick.error_rate(yardstick.hear("tuned", tuned, beam_size))
    return {
        "metric": yardstick.metric,
        "yardstick": yardstick.fingerprint,
        "rate": rate,
        "base": untuned,
        "beats_base": rate < untuned,
    }


def _task(job: Job, run: RunFolder, ceilings: Sequence[float]) -> Task:
    recipe, training = job.recipe, job.split("train")
    _scored(job)
    base = export_untuned(job.checkpoint, recipe.export.quantization)
    replay = label_replay(recipe, job.replay, base, training)
    if not job.stored:
        run.inherit_splits(job.earlier)
        write_problems(run.problems, job.loader.segments.problems)
        write_removals(run.removals, job.loader.corpus.removals)
        write_corpus(run.splits, [*job.clips, *replay], hashed=True)
    counts = Counter(clip.split for clip in job.clips)
    listed = [f"{counts[split]} {split}" for split in SPLITS] + ([f"{len(replay)} replayed"] if replay else [])
    note(f"Clips: {', '.join(listed)}. Run folder: {run.path}")
    return Task(recipe, job.checkpoint, job.start, training, replay, job.assessment.terms, job.yardstick, run, ceilings)


def export_run(job: Job, run: RunFolder) -> Path:
    """Export the run's weights, unless that is done. Returns the base model's export."""
    if not run.model.is_dir():
        export(run.path, job.recipe.export.quantization)
    return export_untuned(job.checkpoint, job.recipe.export.quantization)


def score_run(job: Job, run: RunFolder, base: Path, facts: Record, extra: Extra | None = None) -> None:
    """Pair the run's export, score it beside the base model's, and so finish the run."""
    split, clips = job.recipe.eval.split, _scored(job)
    job.pairing.pair(run.model, base, job.clips, job.loader.words)
    facts = facts | {
        "data": job.loader.segments.facts(),
        "base_model": public_name(job.checkpoint.name),
        "split": split,
        "left_out": len(job.split(split)) - len(clips),
    }
    extras = [extra] if extra else []
    if (teaching := job.loader.teaching) and not job.recipe.crossval.fold:
        extras.append(partial(beside_teacher, job.recipe, teaching, run.model))
    job.assessment.run(
        clips, {"base": base, "tuned": run.model}, run, facts, LeakageFilter(run.read_splits(), split), extras
    )


def _scored(job: Job) -> list[Clip]:
    """The clips to score: none that an earlier run, which this one goes on from, has learnt from."""
    split = job.recipe.eval.split
    if clips := LeakageFilter(job.earlier.read_splits() if job.earlier else (), split).fresh(job.split(split)):
        return clips
    raise UserError(f"The run that this one starts from trained on every {split} clip. Give other speech.")
