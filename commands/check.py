"""`check`: what a corpus holds, and what is wrong with it."""

from collections import defaultdict

from ..data_prep.corpus import assigned_clips
from ..data_prep.problems import summarize_removals
from ..eval.mismatches import rank_mismatches
from ..eval.schema import Record
from ..experiment.corpus import CorpusLoader
from ..recipes.loader import load_recipe


def check(*settings: str) -> Record:
    """Return a report of the usable clips, their hours, the text removed from labels, and all problems.

    With `model=`, it also ranks the rows whose text fits their audio least.
    """
    recipe = load_recipe(settings)
    loader = CorpusLoader(recipe)
    corpus = loader.inspect()
    clips = assigned_clips(corpus, recipe.data)
    hours: dict[str, defaultdict[str, float]] = {name: defaultdict(float) for name in ("split", "language", "speaker")}
    for clip in clips:
        for name, totals in hours.items():
            totals[getattr(clip, name) or "(none)"] += clip.seconds / 3600
    report: Record = {
        "clips": len(clips),
        "seconds": sum(clip.seconds for clip in clips),
        "long_recordings": sum(clip.is_long for clip in clips),
        "hours": {name: dict(sorted(totals.items(), key=lambda item: -item[1])) for name, totals in hours.items()},
        "removed": summarize_removals(corpus.removals),
    }
    problems = corpus.problems
    if any(setting.startswith("model=") for setting in settings) and clips:
        report["suspects"], mismatches = rank_mismatches(clips, loader.model.export, recipe.normalize.rules())
        problems += mismatches
    return report | {"problems": [problem.record() for problem in sorted(problems, key=lambda p: not p.broken)]}
