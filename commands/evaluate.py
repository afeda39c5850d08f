"""`evaluate`: score any run or model on any corpus."""

from pathlib import Path

from ..core.progress import note
from ..data_prep.problems import write_problems
from ..eval.leakage import LeakageFilter
from ..experiment.corpus import CorpusLoader
from ..experiment.ctc_settings import refuse_whisper_settings
from ..experiment.evaluation import Evaluation
from ..experiment.given_model import find_models, held_out_clips, inherit_recipe
from ..experiment.identity import identify
from ..experiment.run_folder import RunFolder


def evaluate(*settings: str) -> Path:
    """Return the folder of results. A run is scored beside its base model, and its recipe gives the defaults."""
    recipe, run, inherited_exclusions = inherit_recipe(settings)
    loader = CorpusLoader(recipe, inherited_exclusions=inherited_exclusions)
    if loader.is_ctc:
        refuse_whisper_settings(recipe)
    corpus, rows = loader.usable(), run.read_splits() if run else []
    if run and not rows:
        note(f"{run.path} has no private/splits.csv, so clips that it was trained on cannot be left out.")
    leakage = LeakageFilter(rows, recipe.eval.split)
    clips, selection = held_out_clips(corpus, recipe, leakage)
    evaluation = Evaluation(recipe, clips, loader)
    if recipe.model == "auto":
        note(f"Using model={loader.model.name}.")
    recipe = recipe.model_copy(update={"model": loader.model.name})
    models, about = find_models(recipe, run, clips)

    identity = identify("evaluate", recipe, {"data.path": clips, "eval.retain": evaluation.retained_clips})
    folder = RunFolder.choose(recipe, "evaluate", identity)
    with folder.claim(recipe, identity):
        if not folder.is_finished():
            write_problems(folder.problems, corpus.problems)
            results = evaluation.score(clips, models, folder, leakage).results
            folder.finish(results | about | {"data": corpus.summary()} | selection)
    return folder.path
