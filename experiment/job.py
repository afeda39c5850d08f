"""All that one training needs, checked before any slow work."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from ..convert.checkpoints import Checkpoint, find_checkpoint
from ..convert.models import choose_model, default_lr
from ..core.errors import UserError
from ..data_prep.augment.noise import Noise
from ..data_prep.clip import Clip
from ..data_prep.consent import Withdrawal
from ..data_prep.corpus import split_corpus
from ..data_prep.folds import assign_folds
from ..eval.validation import ValidationSet
from ..recipes.schema import Lora, Recipe
from ..train.correctors.selection import Pairing
from ..train.finetune import try_device
from .corpus import CorpusLoader
from .evaluation import Evaluation
from .identity import identify
from .run_folder import RunFolder
from .unlabelled import read_unlabelled


@dataclass(frozen=True)
class Job:
    recipe: Recipe  # with its model and learning rate settled
    checkpoint: Checkpoint
    start: Path | None  # an earlier run's adapter
    loader: CorpusLoader
    assessment: Evaluation
    pairing: Pairing
    replay: list[Clip]  # not yet labelled
    identity: dict[str, object]
    tried: bool  # whether the device is known to work
    stored: list[Clip] | None = None  # the clips as a run that is resumed split and cut them

    @property
    def earlier(self) -> RunFolder | None:
        return RunFolder(path) if (path := self.recipe.train.start_from) else None

    @cached_property
    def clips(self) -> list[Clip]:
        """Split, and cut, which is slow for long recordings. In a fold's run, that fold is the test split."""
        if self.stored:
            return self.stored
        clips, settings = self.loader.segments.clips, self.recipe.crossval
        if not settings.fold:
            return clips
        whole, folds = fold_recordings(self.recipe, self.loader)
        kept = [clip for clip in clips if clip.split != "test" and folds.get(clip.recording_key) != settings.fold]
        return kept + [replace(clip, split="test") for clip in whole if folds[clip.recording_key] == settings.fold]

    def split(self, name: str) -> list[Clip]:
        return [clip for clip in self.clips if clip.split == name]

    @cached_property
    def yardstick(self) -> ValidationSet:
        return ValidationSet.of(self.recipe, self.split("validation")).for_training(self.recipe)


def fold_recordings(recipe: Recipe, loader: CorpusLoader) -> tuple[list[Clip], dict[str, int]]:
    """The training split, uncut, and each of its recordings' fold."""
    whole = [clip for part in split_corpus(loader.corpus, recipe.data) for clip in part if clip.split in ("train", "")]
    return whole, assign_folds(whole, recipe.crossval, recipe.data.seed)


def settle(recipe: Recipe) -> Recipe:
    """With `model=auto` chosen, and `model=RUN` read as training that goes on from that run."""
    if Path(recipe.model).is_absolute() and (run := RunFolder.around(Path(recipe.model))):
        recipe = recipe.changed("train", start_from=run.path).model_copy(update={"model": "auto"})
    if recipe.train.start_from is None:
        return recipe
    run = RunFolder(recipe.train.start_from)
    model, adapter = run.tuned()
    if recipe.model != "auto" and find_checkpoint(recipe.model).fingerprint != find_checkpoint(model).fingerprint:
        raise UserError(f"{run.path} goes on from {model}, not from {recipe.model}. Leave model unset.")
    lora = run.read_recipe().lora if adapter else recipe.lora
    if recipe.lora not in (Lora(), lora):
        raise UserError(f"The adapter of {run.path} keeps its shape. Leave the lora keys unset.")
    return recipe.model_copy(update={"model": model, "lora": lora})


def refuse_withdrawn(recipe: Recipe) -> None:
    """A model cannot unlearn a speaker, so none that learnt from an excluded one is built on."""
    withdrawal, model = Withdrawal(recipe.data.exclude_speakers), Path(recipe.model)
    folders = [model, model.parent] if model.is_absolute() else []
    runs = [run for run in map(RunFolder, folders) if run.recipe.is_file() and run.holds(model)]
    runs += [RunFolder(recipe.train.start_from)] if recipe.train.start_from else []
    for run in runs if withdrawal.names else ():
        advice = "Train from the base model instead."
        if any(row["split"] != "test" and withdrawal.names_one(row) for row in run.read_splits()):
            raise UserError(f"{run.path} learnt from a speaker in data.exclude_speakers. {advice}")
        excluded = Withdrawal(run.read_recipe().data.exclude_speakers).names
        if not run.splits.is_file() and not withdrawal.names.keys() <= excluded.keys():
            raise UserError(f"{run.path} has no private/splits.csv to show whose speech it learnt from. {advice}")


def plan_job(recipe: Recipe, loader: CorpusLoader) -> Job:
    """The job for a settled recipe. Recipes with the same data may share a loader."""
    refuse_withdrawn(recipe)
    Noise.load(recipe.augment.noise)  # refuses a folder without any
    pairing = Pairing(recipe)
    assess = cache(lambda: Evaluation(recipe, loader.corpus.clips, loader))
    # Synthesis and labelling are slow, so the model and the device come first; else the corpus, which is oftener wrong.
    slow = bool(recipe.distill.teacher or (recipe.has_text and not recipe.data.path)) and not loader.has_corpus
    if not slow:
        assess()
    model = loader.model if recipe.model == loader.recipe.model else choose_model(recipe.model)
    checkpoint = find_checkpoint(model)
    folds = recipe.crossval
    lr = folds.lr[folds.fold - 1] if folds.fold and folds.lr else recipe.train.lr
    lr = lr or default_lr(checkpoint, recipe.train.method)
    recipe = recipe.model_copy(update={"model": model}).changed("train", lr=lr)
    start = RunFolder(recipe.train.start_from).tuned()[1] if recipe.train.start_from else None
    if slow:
        try_device(recipe, checkpoint, start)
    assessment = assess()
    if recipe.crossval.fold:
        fold_recordings(recipe, loader)

    retained = assessment.retained_clips
    own = [clip for part in split_corpus(loader.corpus, recipe.data) for clip in part] if recipe.train.replay else []
    # In a fold, any of the corpus may be scored.
    held_out = retained + [clip for clip in own if clip.split != "train" or recipe.crossval.fold]
    replay = read_unlabelled("train.replay", recipe, loader.sources, held_out)
    corpora = {"data.path": loader.corpus.clips, "train.replay": replay, "eval.retain": retained}
    identity = identify("train", recipe, corpora)
    return Job(recipe, checkpoint, start, loader, assessment, pairing, replay, identity, tried=slow)
