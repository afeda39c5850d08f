"""`crossval`: train a model for each fold, score them out of fold, and average them into one run."""

from pathlib import Path

from ..core.errors import UserError
from ..experiment.crossval import run_crossval
from ..recipes.loader import load_recipe
from ..train.processes import in_main_process


@in_main_process
def crossval(*settings: str) -> Path:
    recipe = load_recipe(settings)
    if recipe.crossval.fold:
        raise UserError("crossval.fold is for `whisper-adapt train`, which then trains that fold alone.")
    return run_crossval(recipe)
