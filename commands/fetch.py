"""`fetch`: download all that a recipe needs, so that it then runs offline."""

from itertools import chain
from pathlib import Path

from ..convert.checkpoints import find_checkpoint
from ..core.tokens import Tokens
from ..data_prep.layouts.arrow import load_from_hub
from ..data_prep.synth.ordinary import fetch_ordinary_voices
from ..data_prep.synth.voices import ESPEAK, engine_of, fetch_voices
from ..experiment.corpus import ALIGNER
from ..experiment.ctc_settings import is_ctc_model
from ..experiment.job import resolve_start
from ..experiment.model_size import affordable_models, default_model
from ..recipes.grid import load_grid
from ..recipes.schema import Recipe
from ..train.correctors.gguf import find_base_model


def fetch(*settings: str) -> list[str]:
    """Return the names of the models, voices and datasets that are now cached. Lists count as in a sweep."""
    recipes = [resolve_start(recipe) for recipe in load_grid(settings).recipes]
    fetched = []
    # `auto` chooses by the corpus, which is not read here, so it may be any model that the smallest corpus could get.
    models = [affordable_models(recipe, ()) if recipe.model == "auto" else [recipe.model] for recipe in recipes]
    for model in dict.fromkeys(chain(*models, *map(_other_models, recipes))):
        checkpoint = find_checkpoint(model)
        if not checkpoint.is_ctc:
            Tokens(checkpoint.tokenizer_file)  # a checkpoint that has none downloads one
        fetched.append(checkpoint.name)
    fetched += fetch_ordinary_voices()
    for recipe in recipes:
        is_synthetic = recipe.has_text and not recipe.data.path
        for _, voices in fetch_voices(recipe.synth) if is_synthetic else ():
            fetched += [voice for voice in voices if engine_of(voice) != ESPEAK and voice not in fetched]
        if (base := find_base_model(recipe.corrector)) and base.name not in fetched:
            fetched.append(base.name)
        for _, corpus in recipe.corpora():
            if corpus not in fetched and not Path(corpus).is_absolute():
                load_from_hub(corpus)
                fetched.append(corpus)
    return fetched


def _other_models(recipe: Recipe) -> list[str]:
    """Return the hub's models that label, align or are scored beside the one that is trained."""
    is_ctc, data = is_ctc_model(recipe.model), recipe.data
    aligner = data.aligner or (ALIGNER if data.path and (is_ctc or data.stand_in) else None)
    names = recipe.distill.teacher, recipe.eval.baseline, aligner, default_model() if is_ctc else None
    return [name for name in names if name and not Path(name).is_absolute()]
