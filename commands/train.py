"""`train`: from a corpus to a tuned, exported and scored model."""

from pathlib import Path

from ..experiment.run import run_recipe
from ..recipes.loader import load_recipe
from ..train.processes import in_main_process


@in_main_process
def train(*settings: str) -> Path:
    """Run `key=value` settings, and return the run folder. The same settings resume a run that stopped."""
    return run_recipe(load_recipe(settings))
