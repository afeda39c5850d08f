"""`evaluate`: any run or model on any corpus."""

import json
from collections.abc import Sequence
from pathlib import Path

from ..convert.checkpoints import find_checkpoint
from ..convert.export import FACTS, export_untuned
from ..core.errors import UserError
from ..core.files import digest, file_digest
from ..core.progress import note
from ..data_prep.clip import Clip
from ..data_prep.corpus import corpus_digest, load_corpus, sound_digests
from ..data_prep.splits import assign_splits
from ..eval.scoring import Record
from ..recipes.loader import load_recipe
from ..recipes.schema import Recipe
from .assessment import Assessment
from .models import choose_model, public_name
from .run_folder import RunFolder, identify


def evaluate(*settings: str) -> Path:
    """Score `model=` on the corpus, and return the folder of results.

    A run is scored beside its base model, and its recipe gives the defaults.
    """
    recipe = load_recipe(settings)
    given = Path(recipe.model)
    run = next((RunFolder(path) for path in (given, given.parent) if _is_run(path, given)), None)
    if run:
        if not run.model.is_dir():
            raise UserError(f"{run.path} has no tuned model. Finish it by running its train command again.")
        keys = {setting.partition("=")[0] for setting in settings}
        # The run's languages and columns describe its own corpus.
        other_corpus = ["data.language=", "eval.by="] if "data.path" in keys and "recipe" not in keys else []
        recipe = load_recipe([f"recipe={run.recipe}", *other_corpus, *settings])
    clips, facts = _held_out(load_corpus(recipe, split=False), recipe, run)
    assessment = Assessment(recipe, clips)
    recipe = recipe.model_copy(update={"model": choose_model(recipe.model)})
    models, name = _models(recipe, run)

    contents = {
        "the command": "evaluate",
        "the corpus": corpus_digest(clips),
        "the models": digest([file_digest(folder / "model.bin") for folder in models.values()]),
        "the noise or vocabulary": digest(assessment.noise.fingerprint, assessment.terms),
    }
    identity = identify(recipe, contents)
    folder = RunFolder.choose(recipe, "evaluate", identity)
    with folder.claim(recipe, identity):
        if folder.results.exists():
            note(f"{folder.path} is already finished.")
        else:
            assessment.run(models, folder, {"base_model": name, **facts})
    return folder.path


def _is_run(path: Path, given: Path) -> bool:
    run = RunFolder(path)
    return given.is_absolute() and run.recipe.is_file() and given in (path, run.model)


def _held_out(clips: Sequence[Clip], recipe: Recipe, run: RunFolder | None) -> tuple[list[Clip], Record]:
    """The wanted split, or the whole of a corpus that has no test split; never what the run learnt from."""
    split: str | None = recipe.eval.split
    if split == "validation":
        clips = assign_splits(clips, recipe.data.validation, recipe.data.test)
    if chosen := [clip for clip in clips if clip.split == split]:
        clips = chosen
    else:
        split = None
    rows = run.read_splits() if run else []
    if run and not rows:
        note(f"{run.path} has no private/splits.csv, so clips that it was trained on cannot be left out.")
    used = {row["sound"] for row in rows if row["split"] not in ("test", recipe.eval.split)}
    fresh = [clip for clip, sound in zip(clips, sound_digests(clips), strict=True) if sound not in used]
    if not fresh:
        raise UserError("The run trained or validated on every one of these clips. Give other speech.")
    trained = {row["speaker"] for row in rows if row["split"] == "train"} - {""}
    shared = len(trained & {clip.speaker for clip in fresh})
    return fresh, {"split": split, "left_out": len(clips) - len(fresh), "shared_speakers": shared}


def _models(recipe: Recipe, run: RunFolder | None) -> tuple[dict[str, Path], str]:
    """The CTranslate2 folders to score, and the name of the model that they come from."""
    folder = Path(recipe.model)
    if not run and (folder / "model.bin").is_file():
        facts = json.loads((folder / FACTS).read_text(encoding="utf-8")) if (folder / FACTS).is_file() else {}
        return {"tuned" if facts.get("tuned") else "base": folder}, facts.get("base_model", folder.name)
    trained = load_recipe([f"recipe={run.recipe}"]) if run else recipe
    checkpoint = find_checkpoint(trained.model)
    models = {"base": export_untuned(checkpoint, trained.export.quantization)}
    return models | ({"tuned": run.model} if run else {}), public_name(checkpoint.name)
