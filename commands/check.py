"""`check`: what a corpus holds, and what is wrong with it."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ..data_prep.augment.noise import Noise
from ..data_prep.clip import Clip
from ..data_prep.corpus import split_corpus
from ..data_prep.problems import Problem, place_of, summarize_removals
from ..eval.decoding import CorpusDecoder
from ..eval.scoring import Record, Scorer
from ..eval.untranscribed import scored_texts
from ..experiment.corpus import CorpusLoader
from ..recipes.loader import load_recipe

RANKED = 50
MISMATCH = 0.6  # of a row's characters that differ from what was heard, from which it is listed as a problem
ABOVE_USUAL = 0.3  # and by how much that must pass the corpus's median, as a weak model mishears every row


def check(*settings: str) -> Record:
    """The usable clips, their hours, what was removed from labels, and all problems.

    With `model=`, also the rows that fit their audio least.
    """
    recipe = load_recipe(settings)
    loader = CorpusLoader(recipe)
    corpus = loader.inspect()
    clips = [clip for part in split_corpus(corpus, recipe.data) for clip in part]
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
        report["suspects"], mismatches = _rank(clips, loader)
        problems += mismatches
    return report | {"problems": [problem.record() for problem in sorted(problems, key=lambda p: not p.broken)]}


def _rank(clips: Sequence[Clip], loader: CorpusLoader) -> tuple[list[Record], list[Problem]]:
    decoder = CorpusDecoder("given", loader.export, 1, Noise(), cached=True)
    heard = scored_texts(clips, decoder.clips(clips))
    scorer = Scorer(clips, loader.recipe.normalize.rules())
    distances = []
    for normalizer in ("multilingual", "aviation"):  # under the second, "25" and "twenty five" agree
        aligned = scorer.align(heard, normalizer, ["cer"])
        longer = np.maximum(aligned.counts["cer"].lengths, [max(1, len(text)) for text in aligned.hypotheses])
        distances.append(aligned.counts["cer"].errors / longer)
    distance = np.min(distances, axis=0)
    limit = max(MISMATCH, float(np.median(distance)) + ABOVE_USUAL)
    ranked: list[Record] = []
    problems = []
    for row in np.argsort(-distance, kind="stable").tolist():
        message = f"the text is {clips[row].text[:200]!r}, but the model hears {heard[row][:200]!r}"
        problem = Problem(clips[row].origin, "text does not match", message)
        problems += [problem] if distance[row] >= limit else []
        if len(ranked) < RANKED and distance[row] > 0:
            ranked.append({**place_of(problem.origin), "distance": float(distance[row]), "message": message})
    return ranked, problems
