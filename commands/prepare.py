"""`prepare`: the corpus as training would see it, to inspect and edit."""

import shutil
from dataclasses import replace
from pathlib import Path

from ..core.cache import cache_root
from ..core.files import writing
from ..data_prep.corpus import Corpus
from ..data_prep.prepared import write_corpus
from ..data_prep.problems import write_problems, write_removals
from ..experiment.corpus import CorpusLoader
from ..experiment.run_folder import empty_out
from ..recipes.loader import load_recipe


def prepare(*settings: str) -> tuple[Path, Corpus]:
    """Write metadata.csv, problems.csv and removed.csv in `out`, and return that folder and the corpus."""
    recipe = load_recipe(settings)
    out, loader = empty_out(recipe), CorpusLoader(recipe)
    corpus = loader.cut(loader.usable())
    with writing(out, "Give another out."):
        out.mkdir(parents=True, exist_ok=True)
    for row, clip in enumerate(corpus.clips):
        if clip.audio.is_relative_to(cache_root()):  # which may be emptied
            copy = out / "audio" / f"{clip.audio.parent.name}-{clip.audio.name}"
            if not copy.exists():
                copy.parent.mkdir(mode=0o700, exist_ok=True)
                shutil.copyfile(clip.audio, copy)
            corpus.clips[row] = replace(clip, audio=copy)
    write_problems(out / "problems.csv", corpus.problems)
    write_removals(out / "removed.csv", corpus.removals)
    write_corpus(out / "metadata.csv", corpus.clips)
    return out, corpus
