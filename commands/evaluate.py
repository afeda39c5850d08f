"""`evaluate`: any run or model on any corpus."""

from collections.abc import Sequence
from pathlib import Path

from ..convert.checkpoints import find_checkpoint
from ..convert.ctranslate2 import export_untuned
from ..convert.models import public_name
from ..core.errors import UserError
from ..core.progress import note
from ..data_prep.clip import Clip
from ..data_prep.corpus import Corpus, split_corpus
from ..data_prep.problems import write_problems
from ..eval.leakage import LeakageFilter
from ..eval.scoring import Record
from ..experiment.corpus import CorpusLoader
from ..experiment.evaluation import Evaluation
from ..experiment.identity import identify
from ..experiment.run_folder import RunFolder
from ..pipeline.manifest import Manifest
from ..recipes.loader import load_recipe
from ..recipes.schema import Recipe


def evaluate(*settings: str) -> Path:
    """Score `model=` on the corpus, and return the folder of results.

    A run is scored beside its base model, and its recipe gives the defaults.
    """
    recipe, run, exclusions = inherit(settings)
    loader = CorpusLoader(recipe, inherited_exclusions=exclusions)
    corpus = loader.usable()
    rows = run.read_splits() if run else []
    if run and not rows:
        note(f"{run.path} has no private/splits.csv, so clips that it was trained on cannot be left out.")
    seen = LeakageFilter(rows, recipe.eval.split)
    clips, facts = _held_out(corpus, recipe, seen)
    assessment = Evaluation(recipe, clips, loader)
    recipe = recipe.model_copy(update={"model": loader.model})
    models, name = find_models(recipe, run)

    identity = identify("evaluate", recipe, {"data.path": clips, "eval.retain": assessment.retained_clips})
    folder = RunFolder.choose(recipe, "evaluate", identity)
    with folder.claim(recipe, identity):
        if folder.is_finished():
            note(f"{folder.path} is already finished.")
        else:
            write_problems(folder.problems, corpus.problems)
            assessment.run(clips, models, folder, {"base_model": name, "data": corpus.facts(), **facts}, seen)
    return folder.path


def inherit(settings: Sequence[str]) -> tuple[Recipe, RunFolder | None, bool]:
    """The recipe, over that of the run that `model=` may name; that run; and whether the excluded speakers are its."""
    recipe, keys = load_recipe(settings), {setting.partition("=")[0] for setting in settings}
    given = Path(recipe.model)
    run = RunFolder.around(given) if given.is_absolute() else None
    if run and not run.model.is_dir():
        raise UserError(f"{run.path} has no tuned model. Finish it by running its train command again.")
    if run is None or "recipe" in keys:
        return recipe, run, False
    # The run's languages and columns describe the corpus that it was given.
    other = ["data.language=", "eval.by="] if "data.path" in keys else []
    own = [f"data.path={run.splits}", "data.speaker_labels=[]"] if not other and run.splits.is_file() else []
    reset = ["data.columns=", "data.weights=", "data.stratify="] if own or other else []
    recipe = load_recipe([f"recipe={run.recipe}", *other, *own, *reset, *settings])
    return recipe, run, "data.exclude_speakers" not in keys


def _held_out(corpus: Corpus, recipe: Recipe, seen: LeakageFilter) -> tuple[Sequence[Clip], Record]:
    """The wanted split, or the whole of a corpus that has no test split; never what the run learnt from."""
    split: str | None = recipe.eval.split
    clips = corpus.clips if split == "test" else [c for part in split_corpus(corpus, recipe.data) for c in part]
    if chosen := [clip for clip in clips if clip.split == split]:
        clips = chosen
    elif split == "test":
        split = None
    else:
        raise UserError("The corpus has no validation split, and too few rows to cut one.")
    if not (fresh := seen.fresh(clips)):
        raise UserError("The run trained or validated on every one of these clips. Give other speech.")
    return fresh, {"split": split, "left_out": len(clips) - len(fresh)}


def find_models(recipe: Recipe, run: RunFolder | None) -> tuple[dict[str, Path], str]:
    """The CTranslate2 folders to score, and the name of the model that they come from."""
    folder = Path(recipe.model)
    if not run and (folder / "model.bin").is_file():
        facts = Manifest.read(folder)
        return {"tuned" if facts.tuned else "base": folder}, facts.base_model or folder.name
    if run and not run.weights.is_dir():  # `corrector` made it, around another model
        models, name = find_models(paired := run.read_recipe(), RunFolder.around(Path(paired.model)))
        return models | {list(models)[-1]: run.model}, name
    trained = run.read_recipe() if run else recipe
    checkpoint = find_checkpoint(trained.model)
    models = {"base": export_untuned(checkpoint, trained.export.quantization)}
    return models | ({"tuned": run.model} if run else {}), public_name(checkpoint.name)
