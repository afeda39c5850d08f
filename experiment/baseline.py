"""The model that a tuned one is scored beside: its base model, unless that cannot write the corpus's text."""

from collections.abc import Sequence
from pathlib import Path

from ..convert.checkpoints import SIZES, Checkpoint, public_name
from ..core.alphabet import Alphabet
from ..data_prep.clip import Clip
from ..eval.leakage import LeakageFilter
from ..eval.schema import Results
from ..pipeline.manifest import ALPHABET_FILE
from ..recipes.schema import Recipe
from .model_size import default_model
from .run_folder import RunFolder


def choose_baseline(recipe: Recipe, base: Checkpoint, tuned: Path) -> str:
    """Return a name for `find_export`. `tuned` is the export of the model that was trained from `base`."""
    if recipe.eval.baseline:
        return recipe.eval.baseline
    if not base.is_ctc or (base.ctc_head and base.ctc_head.alphabet == Alphabet.read(tuned / ALPHABET_FILE)):
        return base.name
    return default_model()


def describe_baseline(baseline: str, base: str, clips: Sequence[Clip], split: str) -> Results:
    """Name the base model and any other baseline, with the number of scored clips that this one learnt from."""
    results = Results(base_model=public_name(base))
    if (name := SIZES.get(baseline, baseline)) != base:
        run = RunFolder.around(Path(name)) if Path(name).is_absolute() else None
        unseen = LeakageFilter(run.read_splits() if run else (), split).unseen(clips)
        results["baseline"] = {"model": public_name(name), "seen_clips": len(clips) - len(unseen)}
    return results
