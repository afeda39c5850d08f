"""`score`: a table of references and hypotheses from any system."""

from collections.abc import Sequence
from pathlib import Path

from ..eval.breakdowns import check_columns
from ..eval.predictions import read_systems
from ..eval.report.summary import Summary
from ..eval.results import build_results, select
from ..eval.schema import CLEAN, Record
from ..eval.scoring import Scorer
from ..normalizers import get_normalizer
from ..pipeline.vocabulary import read_terms
from ..recipes.loader import load_recipe


def score(
    file: Path | str,
    normalizer: str | None = None,
    language: str = "en",
    *,
    recipe: str | None = None,
    by: Sequence[str] = (),
    vocabulary: Path | None = None,
) -> Record:
    """Return the sections of results.json, with the last system's overall scores at the top level.

    Systems are told apart by their `model`, `corrector` and `denoiser` columns, and never pooled.
    """
    settings = load_recipe([f"recipe={recipe}"] if recipe else [])
    normalizer = normalizer or settings.eval.normalizer
    get_normalizer(normalizer, language)  # refuses a wrong name before the table is read
    clips, systems = read_systems(Path(file), language)
    by = by or settings.eval.by
    check_columns(clips, by)
    terms = read_terms(vocabulary or settings.vocabulary)
    scorer = Scorer(clips, settings.normalize.rules())
    results = build_results(scorer, systems, normalizer, by, terms, list(dict.fromkeys(["none", normalizer])))
    summary = Summary(results)
    model = summary.distinct("model")[-1]
    judged = select(results.get("meaning", []), condition=CLEAN)
    semantic_accuracy = judged[-1]["rate"] if judged else None
    top = {"verbatim_wer": summary.score(model, "none")["wer"], "semantic_accuracy": semantic_accuracy}
    return {**summary.score(model), **top, **results}
