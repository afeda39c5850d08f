"""`pretrain`: continue wav2vec 2.0's pretraining on untranscribed recordings."""

from pathlib import Path

from ..experiment.pretraining import run_pretraining
from ..recipes.loader import load_recipe
from ..train.processes import in_main_process


@in_main_process
def pretrain(*settings: str) -> Path:
    return run_pretraining(load_recipe(settings))
