"""Planning a training: its settings are resolved and its inputs checked, before any training or alignment."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ..convert.checkpoints import Checkpoint, find_checkpoint
from ..convert.exports import find_export
from ..core.errors import UserError
from ..data_prep.clip import Clip
from ..data_prep.consent import Withdrawal
from ..data_prep.corpus import Corpus, assigned_clips, without_held_out_drafts
from ..data_prep.folds import assign_folds
from ..recipes.schema import Lora, Recipe
from ..train.correctors.selection import CorrectorSelection
from ..train.task import trains_ctc
from .corpus import CorpusLoader
from .ctc_settings import refuse_whisper_settings, uses_ctc, with_ctc_defaults
from .evaluation import Evaluation
from .identity import identify
from .model_size import default_model
from .pseudo_labels import read_unlabelled
from .run_folder import RunFolder

# LoRA's default learning rate, by the model's width: tiny, base, small, medium, and large or turbo.
LEARNING_RATES = {384: 3e-4, 512: 3e-4, 768: 2e-4, 1024: 1.5e-4, 1280: 1e-4}
FULL_TUNING_FACTOR = 0.15  # of that rate, for full fine-tuning


@dataclass(frozen=True)
class Job:
    recipe: Recipe  # with its model and learning rate resolved
    base: Checkpoint
    start: Path | None  # an earlier run's adapter
    loader: CorpusLoader
    corpus: Corpus  # checked, but not yet split or cut
    replay: list[Clip]  # the user's audio to replay, not yet labelled
    evaluation: Evaluation
    correctors: CorrectorSelection
    identity: dict[str, object]
    device_checked: bool
    grown_from: RunFolder | None = None  # a run of this recipe, on a corpus that has since grown

    @property
    def earlier(self) -> RunFolder | None:
        """The run that this one goes on from."""
        return RunFolder(path) if (path := self.recipe.train.start_from) else None

    @property
    def previous(self) -> RunFolder | None:
        """The round before this one."""
        return self.earlier or self.grown_from

    @property
    def is_ctc(self) -> bool:
        return trains_ctc(self.recipe, self.base)

    def with_device_checked(self) -> Self:
        if not self.device_checked:
            _check_device(self.recipe, self.base, self.start)
        return replace(self, device_checked=True)

    def split_and_cut(self) -> Corpus:
        """Return the corpus in segments, which is slow for long recordings. A fold's run is tested on its fold."""
        corpus, fold = self.loader.load_and_cut(self.previous), self.recipe.crossval.fold
        if not fold:
            return corpus
        whole, folds = fold_recordings(self.recipe, self.corpus)
        kept = [clip for clip in corpus.clips if clip.split != "test" and folds.get(clip.recording_key) != fold]
        tested = [replace(clip, split="test") for clip in whole if folds[clip.recording_key] == fold]
        return replace(corpus, clips=without_held_out_drafts(kept + tested))


def plan_job(recipe: Recipe, loader: CorpusLoader | None = None) -> Job:
    """Check all that is quick to check, and load the corpus. Recipes with the same data may share a loader."""
    loader = loader or CorpusLoader(recipe)
    refuse_withdrawn(recipe)
    if uses_ctc(recipe):
        refuse_whisper_settings(recipe)
    correctors = CorrectorSelection(recipe)
    # The user's corpus is the likeliest to be wrong, so it is checked before the model is downloaded. Synthesis and
    # pseudo-labelling are slow, so they wait until the model and the device are known to work.
    is_slow = not loader.loaded and bool(recipe.distill.teacher or (recipe.has_text and not recipe.data.path))
    is_auto = recipe.model == "auto"
    start = RunFolder(recipe.train.start_from).tuned()[1] if recipe.train.start_from else None
    tried = (default_model() if is_auto else recipe.model) if is_slow else None
    if tried:
        _check_device(*_with_model(recipe, tried), start)
    corpus = loader.load()
    recipe, base = _with_model(recipe, loader.chosen_model if is_auto else recipe.model)
    evaluation = Evaluation(recipe, corpus.clips, loader)
    if recipe.crossval.fold:
        fold_recordings(recipe, corpus)  # refuses a corpus that is too small for its folds

    replays_audio = any(key == "train.replay" for key, _ in recipe.corpora())
    retained, own = evaluation.retained_clips, assigned_clips(corpus, recipe.data) if replays_audio else []
    held_out = retained + [clip for clip in own if clip.split != "train" or recipe.crossval.fold]
    replay = read_unlabelled("train.replay", recipe, loader.sources, held_out)
    identity = identify("train", recipe, {"data.path": corpus.clips, "train.replay": replay, "eval.retain": retained})
    is_checked = recipe.model == tried
    return Job(recipe, base, start, loader, corpus, replay, evaluation, correctors, identity, device_checked=is_checked)


def fold_recordings(recipe: Recipe, corpus: Corpus) -> tuple[list[Clip], dict[str, int]]:
    """Return the training split, uncut, and the fold of each of its recordings."""
    whole = [clip for clip in assigned_clips(corpus, recipe.data) if clip.split in ("train", "")]
    whole = [clip for clip in whole if not clip.is_unchecked]  # a fold is scored on
    return whole, assign_folds(whole, recipe.crossval, recipe.data.seed)


def resolve_start(recipe: Recipe) -> Recipe:
    """Read `model=RUN` as `train.start_from=RUN`, and take the model and the adapter's shape from that run."""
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
    """Refuse to build on a run that learnt from an excluded speaker, as a model cannot unlearn one."""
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


def _with_model(recipe: Recipe, model: str) -> tuple[Recipe, Checkpoint]:
    """Return the recipe with this model, its learning rate and its schedule, and the model's checkpoint."""
    base, recipe = find_checkpoint(model), recipe.model_copy(update={"model": model})
    if trains_ctc(recipe, base):
        return with_ctc_defaults(recipe, base), base
    # A rate that the user chose is not scaled down.
    schedule = recipe.train.schedule or ("linear" if recipe.train.lr or recipe.crossval.lr else "adaptive")
    return recipe.changed("train", lr=_learning_rate(recipe, base), schedule=schedule), base


def _learning_rate(recipe: Recipe, base: Checkpoint) -> float:
    folds = recipe.crossval
    default = LEARNING_RATES[min(LEARNING_RATES, key=lambda width: abs(width - base.config["d_model"]))]
    default = float(f"{default * FULL_TUNING_FACTOR:g}") if recipe.train.method == "full" else default
    return folds.lr[folds.fold - 1] if folds.fold and folds.lr else recipe.train.lr or default


def _check_device(recipe: Recipe, base: Checkpoint, start: Path | None) -> None:
    from ..train.preflight import check_device  # it imports torch, which takes seconds

    check_device(recipe, base, start)
    if recipe.eval.baseline:
        find_export(recipe.eval.baseline, recipe.export.quantization)
