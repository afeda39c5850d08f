"""`distill`: train on a teacher's pseudo-labels for untranscribed audio, and on any transcribed corpus."""

from pathlib import Path

from ..core.errors import UserError
from ..experiment.run import run_recipe
from ..recipes.loader import load_recipe
from ..train.processes import in_main_process


@in_main_process
def distill(*settings: str) -> Path:
    recipe = load_recipe(settings)
    if not recipe.distill.teacher:
        raise UserError("Name the teacher and its audio: distill.teacher=RUN_OR_MODEL distill.audio=FOLDER.")
    return run_recipe(recipe)
