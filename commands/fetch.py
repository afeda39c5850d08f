"""`fetch`: download all that a recipe needs, so that it then runs offline."""

from pathlib import Path

from ..convert.checkpoints import find_checkpoint
from ..data_prep.layouts.arrow import load_from_hub
from ..data_prep.voices import check_voice, fetch_voice
from ..recipes.grid import load_grid
from .job import settle
from .models import choose_model


def fetch(*settings: str) -> list[str]:
    """The names of the models, voices and datasets that are now in Hugging Face's cache. Lists count as in a sweep."""
    recipes = [settle(recipe) for recipe in load_grid(settings).recipes]
    fetched = []
    for model in dict.fromkeys(recipe.model for recipe in recipes):
        checkpoint = find_checkpoint(choose_model(model))
        assert checkpoint.tokenizer_file  # a checkpoint that has none downloads one
        fetched.append(checkpoint.name)
    for recipe in recipes:
        synthesized = recipe.synth.phrases and not recipe.data.path
        for voice in (voice for _, voices in recipe.synth.voices for voice in voices) if synthesized else ():
            check_voice(voice)
            if voice not in fetched and fetch_voice(voice):
                fetched.append(voice)
        for corpus in (*recipe.data.path, *recipe.train.replay, *recipe.eval.retain):
            if corpus not in fetched and not Path(corpus).is_absolute():
                load_from_hub(corpus)
                fetched.append(corpus)
    return fetched
