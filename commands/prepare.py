"""`prepare`: the corpus as training would see it, to inspect and edit."""

from pathlib import Path

from ..core.files import writing
from ..data_prep.corpus import Corpus
from ..data_prep.prepared import with_own_audio, write_corpus
from ..data_prep.problems import write_problems, write_removals
from ..experiment.corpus import CorpusLoader
from ..experiment.run_folder import empty_out
from ..recipes.loader import load_recipe


def prepare(*settings: str) -> tuple[Path, Corpus]:
    """Write metadata.csv, problems.csv and removed.csv in `out`, and return that folder and the corpus."""
    recipe = load_recipe(settings)
    out, loader = empty_out(recipe), CorpusLoader(recipe)
    corpus = loader.cut(loader.with_drafts())
    with writing(out, "Give another out."):
        out.mkdir(parents=True, exist_ok=True)
    corpus.clips = with_own_audio(corpus.clips, out / "audio")
    write_problems(out / "problems.csv", corpus.problems)
    write_removals(out / "removed.csv", corpus.removals)
    write_corpus(out / "metadata.csv", corpus.clips)
    return out, corpus
