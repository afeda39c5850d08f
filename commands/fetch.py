"""`fetch`: download all that a recipe needs, so that it then runs offline."""

from pathlib import Path

from ..convert.checkpoints import choose_model, find_checkpoint
from ..core.tokens import Tokens
from ..data_prep.layouts.arrow import load_from_hub
from ..data_prep.synth.voices import fetch_voices
from ..experiment.job import resolve_start
from ..recipes.grid import load_grid
from ..train.correctors.gguf import find_base_model


def fetch(*settings: str) -> list[str]:
    """Return the names of the models, voices and datasets that are now cached. Lists count as in a sweep."""
    recipes = [resolve_start(recipe) for recipe in load_grid(settings).recipes]
    fetched = []
    teachers = [name for recipe in recipes if (name := recipe.distill.teacher) and not Path(name).is_absolute()]
    for model in dict.fromkeys([*(recipe.model for recipe in recipes), *teachers]):
        checkpoint = find_checkpoint(choose_model(model))
        Tokens(checkpoint.tokenizer_file)  # a checkpoint that has none downloads one
        fetched.append(checkpoint.name)
    for recipe in recipes:
        for _, voices in fetch_voices(recipe.synth.voices) if recipe.has_text and not recipe.data.path else ():
            fetched += [voice for voice in voices if voice.startswith("piper:") and voice not in fetched]
        if (base := find_base_model(recipe.corrector)) and base.name not in fetched:
            fetched.append(base.name)
        for _, corpus in recipe.corpora():
            if corpus not in fetched and not Path(corpus).is_absolute():
                load_from_hub(corpus)
                fetched.append(corpus)
    return fetched
