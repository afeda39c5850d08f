"""Rounds: a run that goes on from another, or repeats its recipe on a grown corpus, is scored beside it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from ..convert.checkpoints import public_name
from ..core.errors import UserError
from ..core.progress import note
from ..data_prep.earlier_splits import EarlierSplits
from ..eval.decoding import CorpusDecoder
from ..eval.leakage import LeakageFilter
from ..eval.results import contrast
from ..eval.schema import BASE, PREVIOUS, TUNED, Record, Results
from ..eval.scoring import Scorer
from ..eval.untranscribed import scored_texts
from ..recipes.schema import Recipe
from .evaluation import Scored
from .job import Job
from .run_folder import RunFolder

GROWING = ("data.path", "data.weights")  # all that may differ between two rounds of one recipe
BY_CORPUS = ("model", "train.lr")  # and these, with model=auto
KEPT_SHARE = 0.8  # of a round's clips, which a grown corpus still has


def find_previous(run: RunFolder, job: Job, *, any_model: bool) -> RunFolder | None:
    """Return the latest finished run beside this one that has its recipe, and whose corpus grew into the job's."""
    identity, clips, free = job.identity, job.corpus.clips, GROWING + BY_CORPUS * any_model
    others = [RunFolder(file.parent) for file in run.path.parent.glob("*/results.json") if file.parent != run.path]
    for other in sorted(others, key=lambda one: -one.results.stat().st_mtime):
        with suppress(UserError, OSError):  # a neighbour that cannot be read is no reason to stop
            held = other.read_identity()
            changed = {key for key, value in identity.items() if held.get(key) != value}
            is_regrown = "data.path" in changed and changed.issubset(free)
            if is_regrown and EarlierSplits(other.read_splits(inherited=False)).share_within(clips) >= KEPT_SHARE:
                return other
    return None


def compare_with_previous(recipe: Recipe, previous: RunFolder, scored: Scored) -> Results:
    """Name the lineage, and score the previous round on the clips that it was scored on and on any that are new."""
    before = previous.read_results() if previous.results.is_file() else Results()
    trained = {key: value for key, value in before.get("train", {}).items() if key in ("clips", "audio_seconds")}
    step = {"run": public_name(str(previous.path.resolve())), "continued": bool(recipe.train.start_from), **trained}
    results = Results(lineage=[*before.get("lineage", ()), step])
    rows, split = previous.read_splits(), recipe.eval.split
    leakage, earlier = LeakageFilter(rows, split), EarlierSplits(rows)
    fair = {row: clip for row, clip in enumerate(scored.scorer.clips) if leakage.unseen([clip])}
    if not (fair and previous.model.is_dir()):
        note(f"{previous.path} has no export, or learnt from every scored clip, so it is not compared.")
        return results
    clips = [*fair.values()]
    decoder = CorpusDecoder.load(PREVIOUS, previous.model, recipe.eval.beam_size, cached=True)
    texts = dict(zip(fair, scored_texts(clips, decoder.decode(clips)), strict=True))

    def score(name: str, own: Sequence[int]) -> Record:
        systems: dict[str, Mapping[int, str] | Sequence[str]]
        systems = {BASE: scored.clean[BASE], PREVIOUS: texts, TUNED: scored.clean[TUNED]}
        hypotheses = {role: [written[row] for row in own] for role, written in systems.items()}
        scorer = Scorer([fair[row] for row in own], scored.scorer.rules)
        return {"on": name, **contrast(scorer, hypotheses, recipe.eval.normalizer)}

    same = [row for row, clip in fair.items() if earlier.split_of(clip) == split]
    records = [score("same", same)] if same else []
    results["rounds"] = records + ([score("all", [*fair])] if len(same) < len(fair) else [])
    return results
