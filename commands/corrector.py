"""`corrector`: train correctors for an existing model, in a new run folder with a copy of that model."""

from pathlib import Path

from ..core.errors import UserError
from ..data_prep.prepared import write_corpus
from ..eval.leakage import LeakageFilter
from ..eval.schema import BASE, TUNED
from ..experiment.corpus import CorpusLoader
from ..experiment.ctc_settings import refuse_whisper_settings
from ..experiment.evaluation import Evaluation
from ..experiment.export import copy_without_stages
from ..experiment.given_model import find_models, inherit_recipe
from ..experiment.identity import identify
from ..experiment.job import refuse_withdrawn
from ..experiment.run_folder import RunFolder
from ..train.correctors.selection import CorrectorSelection


def corrector(*settings: str) -> Path:
    """Return the new folder, in which the pair is scored. If `model=` is a run, its recipe gives the defaults."""
    recipe, run, inherited_exclusions = inherit_recipe(settings)
    if recipe.corrector.mode == "none":
        raise UserError("Say what the corrector does: corrector.mode=term, command, transcript or ngram.")
    if not inherited_exclusions:
        refuse_withdrawn(recipe.changed("train", start_from=None))
    correctors, loader = CorrectorSelection(recipe), CorpusLoader(recipe, inherited_exclusions=inherited_exclusions)
    if loader.is_ctc:
        refuse_whisper_settings(recipe)
    corpus = loader.usable()
    evaluation = Evaluation(recipe, corpus.clips, loader)
    recipe = recipe.model_copy(update={"model": loader.model.name})

    corpus, leakage = loader.cut(corpus), LeakageFilter(run.read_splits() if run else [], recipe.eval.split)
    if not (clips := leakage.unseen(corpus.split(recipe.eval.split))):
        raise UserError(f"The run trained on every {recipe.eval.split} clip. Give other speech.")
    models, about = find_models(recipe, run, clips)
    role = TUNED if TUNED in models else BASE
    identity = identify("corrector", recipe, {"data.path": corpus.clips, "eval.retain": evaluation.retained_clips})
    folder = RunFolder.choose(recipe, f"{recipe.name}-corrector", identity)
    with folder.claim(recipe, identity):
        if folder.is_finished():
            return folder.path
        write_corpus(folder.splits, corpus.clips, hashed=True)
        folder.inherit_splits(run)
        if not folder.model.is_dir():
            copy_without_stages(models[role], folder.model, corpus.clips)
        correctors.add_to(folder.model, corpus)
        results = evaluation.score(clips, models | {role: folder.model}, folder, leakage).results
        folder.finish(results | about | {"data": corpus.summary(), "split": recipe.eval.split})
    return folder.path
