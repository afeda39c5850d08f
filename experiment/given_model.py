"""What `model=` names for a command that does not train it: a run, an export or a checkpoint."""

from collections.abc import Sequence
from pathlib import Path

from ..convert.checkpoints import find_checkpoint, public_name
from ..convert.exports import export_untuned, find_export
from ..core.errors import UserError
from ..data_prep.clip import Clip
from ..data_prep.corpus import Corpus, assigned_clips
from ..eval.leakage import LeakageFilter
from ..eval.schema import BASE, TUNED, Results
from ..pipeline.manifest import Manifest, weights_file
from ..recipes.loader import load_recipe
from ..recipes.schema import Recipe
from .baseline import choose_baseline, describe_baseline
from .evaluation import Models
from .run_folder import COMMAND, RunFolder


def inherit_recipe(settings: Sequence[str]) -> tuple[Recipe, RunFolder | None, bool]:
    """Return the recipe, the run that `model=` may name, and whether the excluded speakers came from that run.

    The run's own recipe gives the defaults, unless `recipe=` is given.
    """
    recipe, keys = load_recipe(settings), {setting.partition("=")[0] for setting in settings}
    given = Path(recipe.model)
    run = RunFolder.around(given) if given.is_absolute() else None
    if run and run.read_identity().get(COMMAND) == "pretrain":
        raise UserError(f"{run.path} is only pretrained, and writes no text. Give it to `whisper-adapt train` first.")
    if run and not run.model.is_dir():
        raise UserError(f"{run.path} has no tuned model. Finish it by running its train command again.")
    if run is None or "recipe" in keys:
        return recipe, run, False
    # The run's languages and columns describe the corpus that it was given.
    other = ["data.language=", "eval.by="] if "data.path" in keys else []
    own = [f"data.path={run.splits}", "data.speaker_labels=[]"] if not other and run.splits.is_file() else []
    reset = ["data.columns=", "data.weights=", "data.stratify=", "data.share=1"] if own or other else []
    recipe = load_recipe([f"recipe={run.recipe}", *other, *own, *reset, *settings])
    return recipe, run, "data.exclude_speakers" not in keys


def find_models(recipe: Recipe, run: RunFolder | None, clips: Sequence[Clip]) -> tuple[Models, Results]:
    """Return the exports to score on the clips, and what the results must say of their base model."""
    if run and not run.weights.is_dir():  # `corrector` made it, around another model
        paired = run.read_recipe().changed("eval", baseline=recipe.eval.baseline)
        models, about = find_models(paired, RunFolder.around(Path(paired.model)), clips)
        return models | {list(models)[-1]: run.model}, about
    trained, baseline = run.read_recipe() if run else recipe, recipe.eval.baseline
    if run:
        base = find_checkpoint(trained.model)
        name, own, baseline = base.name, run.model, choose_baseline(recipe, base, run.model)
    elif weights_file(own := Path(recipe.model)).is_file():
        name = Manifest.read(own).base_model or own.name
    else:
        base = find_checkpoint(recipe.model)
        name, own = base.name, export_untuned(base, recipe.export.quantization)
    if not baseline:
        is_tuned = own == Path(recipe.model) and Manifest.read(own).tuned
        return {TUNED if is_tuned else BASE: own}, {"base_model": public_name(name)}
    models = {BASE: find_export(baseline, trained.export.quantization), TUNED: own}
    return models, describe_baseline(baseline, name, clips, recipe.eval.split)


def held_out_clips(corpus: Corpus, recipe: Recipe, leakage: LeakageFilter) -> tuple[Sequence[Clip], Results]:
    """Choose the clips to score: the wanted split, or all of a corpus without one; never the run's own speech."""
    split: str | None = recipe.eval.split
    clips = corpus.clips if split == "test" else assigned_clips(corpus, recipe.data)
    if chosen := [clip for clip in clips if clip.split == split]:
        clips = chosen
    elif split == "test":
        split = None
    else:
        raise UserError("The corpus has no validation split, and too few rows to cut one.")
    if not (unseen := leakage.unseen(clips)):
        raise UserError("The run trained or validated on every one of these clips. Give other speech.")
    return unseen, {"split": split, "left_out": len(clips) - len(unseen)}
