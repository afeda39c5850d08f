"""`synth`: a corpus from text alone."""

import shutil
from pathlib import Path

from ..core.files import atomic
from ..experiment.corpus import CorpusLoader
from ..experiment.run_folder import empty_out
from ..recipes.loader import load_recipe


def synth(*settings: str) -> Path:
    """Write the recipe's synthetic corpus to `out`, and return that folder. It can be moved."""
    recipe = load_recipe(settings)
    out = empty_out(recipe)
    corpus = CorpusLoader(recipe).synthesize()
    with atomic(out) as draft:
        shutil.copytree(corpus, draft)
    return out
