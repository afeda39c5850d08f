"""`score`: a table of references and hypotheses from any system."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..core.errors import UserError
from ..core.languages import language_code
from ..core.tables import Columns, Row, read_table
from ..data_prep.clip import Clip
from ..data_prep.layouts.source import HEADERS
from ..data_prep.readers import parse_time
from ..eval.breakdowns import check_columns
from ..eval.faults import read_vocabulary
from ..eval.results import build_results
from ..eval.scoring import Record, Scorer, System
from ..eval.summary import Summary
from ..normalizers import get_normalizer
from ..recipes.loader import load_recipe

COLUMNS = Columns(
    {
        "reference": ("reference", "ref", "references", "truth", "ground_truth", "text", "sentence"),
        "hypothesis": ("hypothesis", "hyp", "prediction", "hypotheses", "predictions", "pred", "pred_text"),
        "model": ("model", "system"),
        **{name: headers for name, headers in HEADERS.items() if name != "text"},
    },
    required=("reference", "hypothesis"),
)


def score(
    file: Path | str,
    normalizer: str | None = None,
    language: str = "en",
    *,
    recipe: str | None = None,
    by: Sequence[str] = (),
    vocabulary: Path | None = None,
) -> Record:
    """The sections of results.json, with the last system's overall scores at the top level.

    Systems are told apart by a `model` column, and never pooled.
    """
    settings = load_recipe([f"recipe={recipe}"] if recipe else [])
    normalizer = normalizer or settings.eval.normalizer
    get_normalizer(normalizer, language)  # refuses a wrong name before the table is read
    clips, systems = _read_systems(Path(file), language)
    by = by or settings.eval.by
    check_columns(clips, by)
    terms = read_vocabulary(vocabulary or settings.vocabulary)
    scorer = Scorer(clips, settings.normalize.rules())
    results = build_results(scorer, systems, normalizer, by, terms, list(dict.fromkeys(["none", normalizer])))
    summary = Summary(results)
    model = summary.distinct("model")[-1]
    return {**summary.score(model), "verbatim_wer": summary.score(model, "none")["wer"], **results}


def _read_systems(file: Path, language: str) -> tuple[list[Clip], list[System]]:
    tables: defaultdict[tuple[str, str], list[tuple[int, Row]]] = defaultdict(list)
    for number, row in read_table(file, COLUMNS):
        tables[row.get("model") or "system", row.get("condition") or "clean"].append((number, row))
    if not tables:
        raise UserError(f"{file} has no rows.")
    first = next(iter(tables.values()))
    models, conditions = ({key[place] for key in tables} for place in (0, 1))
    same_rows = all(
        [row["reference"] for _, row in rows] == [row["reference"] for _, row in first] for rows in tables.values()
    )
    if same_rows and "clean" in conditions and len(tables) == len(models) * len(conditions):
        split = tables
    else:
        # `condition` describes the clips here, as any other column would.
        split = defaultdict(list)
        for (model, _), rows in tables.items():
            split[model, "clean"] += rows
        first = next(iter(split.values()))
        for (model, _), rows in split.items():
            if [row["reference"] for _, row in rows] != [row["reference"] for _, row in first]:
                raise UserError(
                    f"{file}: the model {model!r} does not have the same references, in the same order, as the "
                    "first. Score each model from its own file."
                )
    systems = [
        System(*key, [row["hypothesis"] for _, row in rows], [row.get("looped") == "true" for _, row in rows])
        for key, rows in sorted(split.items(), key=lambda item: item[0][0] != "base")
    ]
    return [_clip(file, number, row, language) for number, row in first], systems


def _clip(file: Path, number: int, row: Row, language: str) -> Clip:
    try:
        start = parse_time(row.get("start", ""))
        return Clip(
            audio=file,  # never read
            text=row["reference"],
            start=start,
            end=parse_time(row.get("end", "")) or start + parse_time(row.get("duration", "")),
            speaker=row.get("speaker", ""),
            recording=row.get("recording") or row.get("audio", ""),
            language=language_code(row.get("language") or language),
            columns=row,
        )
    except UserError as error:
        raise UserError(f"{file}:{number}: {error}") from None
