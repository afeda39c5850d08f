"""Tables of references and hypotheses: a run's predictions.csv, or one from any other system."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..core.errors import UserError
from ..core.languages import language_code
from ..core.progress import note
from ..core.tables import Columns, Row, read_table, refuse_cell_errors, write_table
from ..core.text import one_line
from ..data_prep.clip import Clip
from ..data_prep.layouts.source import HEADERS
from ..data_prep.prepared import describe
from ..data_prep.readers import parse_time
from ..data_prep.speakers import unify_speakers
from .meaning import is_judged, read_verdict
from .schema import BASE, CLEAN, TUNED
from .scoring import System, system_name
from .terms import Terms

COLUMNS = Columns(
    {
        "reference": ("reference", "ref", "references", "truth", "ground_truth", "text", "sentence"),
        "hypothesis": ("hypothesis", "hyp", "prediction", "hypotheses", "predictions", "pred", "pred_text"),
        "model": ("model", "system"),
        **{name: headers for name, headers in HEADERS.items() if name != "text"},
    },
    required=("reference", "hypothesis"),
)
MAX_CHARACTERS = 600_000  # in one cell: some ten hours of speech. The time to align two texts grows with its square
SUMMARY = re.compile(r"(?i)((grand|sub) ?)?(totals?|sum|summe|gesamt\w*|overall|average|mean|mittelwert)( \(.*\))?:?")
FIGURE = re.compile(r"[\d\s.,%]*")
Tables = defaultdict[tuple[str, str], list[tuple[int, Row]]]  # numbered rows, by model and condition


def write_predictions(path: Path, clips: Sequence[Clip], systems: Sequence[System], said: Terms = ()) -> None:
    """Write a row for each clip and system, which `score` can read. `said` is each clip's reference term."""
    rows = []
    for system in systems:
        for number, (clip, hypothesis) in enumerate(zip(clips, system.hypotheses, strict=True)):
            row = describe(clip) | system.who | {"reference": one_line(clip.text), "hypothesis": hypothesis}
            row |= {"reference_term": said[number], "term": system.terms[number]} if system.terms else {}
            row |= {"looped": str(system.looped[number]).lower()}
            row |= {"untranscribed": system.untranscribed[number]} if any(system.untranscribed) else {}
            rows.append(row | {name: value for name, value in clip.columns.items() if name not in row})
    write_table(path, rows)


def read_systems(file: Path, language: str) -> tuple[list[Clip], list[System]]:
    """Return a table's clips, and each of its systems' hypotheses for them."""
    tables: Tables = defaultdict(list)
    for number, row in read_table(file, COLUMNS):
        if _is_summary(row):
            note(f"{file}:{number} sums up the other rows, so it is not scored.")
            continue
        with _at(file, number):
            _check_row(row)
        name = system_name(row.get("model") or "system", row.get("corrector", ""), row.get("denoiser", ""))
        tables[name, row.get("condition") or CLEAN].append((number, row))
    if not tables:
        raise UserError(f"{file} has no rows.")
    models, conditions = ({key[place] for key in tables} for place in (0, 1))
    if CLEAN not in conditions or len(tables) != len(models) * len(conditions) or _odd_model(tables):
        # `condition` describes the clips here, as any other column would.
        by_condition, tables = tables, defaultdict(list)
        for (model, _), rows in by_condition.items():
            tables[model, CLEAN] += rows
        if odd := _odd_model(tables):
            problem = f"the model {odd!r} does not have the same references, in the same order, as the first"
            raise UserError(f"{file}: {problem}. Score each model from its own file.")
    judged = is_judged([row.get("meaning", "") for rows in tables.values() for _, row in rows])
    systems = []
    for key, rows in sorted(tables.items(), key=lambda item: item[0][0] != BASE):
        looped = [row.get("looped", "").lower() == "true" for _, row in rows]
        meanings = [_verdict(file, number, row) for number, row in rows if judged]
        systems.append(System(*key, [row["hypothesis"] for _, row in rows], looped, meanings=meanings))
    clips = [_clip(file, number, row, language) for number, row in next(iter(tables.values()))]
    return unify_speakers(clips, {}), systems


def clean_hypotheses(systems: Sequence[System]) -> dict[str, Sequence[str]]:
    """Return the base and the tuned model's hypotheses on clean audio, without corrector or denoiser."""
    return {s.model: s.hypotheses for s in systems if s.condition == CLEAN and s.model in (BASE, TUNED)}


def _is_summary(row: Row) -> bool:
    """Whether it is a row such as "Total" below the clips. A clip in which that word was said has a hypothesis."""
    first = next((cell for name, cell in row.items() if cell and name != "sheet"), "")
    is_figure = [bool(FIGURE.fullmatch(row[name])) for name in ("reference", "hypothesis")]
    return bool(SUMMARY.fullmatch(first)) and is_figure[1] and (is_figure[0] or row["reference"] == first)


def _check_row(row: Row) -> None:
    refuse_cell_errors(row, COLUMNS.headers)
    if max(len(row["reference"]), len(row["hypothesis"])) > MAX_CHARACTERS:
        raise UserError(
            f"a text is longer than the limit, {MAX_CHARACTERS:,} characters. Give a row to each recording."
        )


def _odd_model(tables: Tables) -> str | None:
    """The first model whose references differ from the first table's."""
    references = [[row["reference"] for _, row in rows] for rows in tables.values()]
    return next((model for (model, _), own in zip(tables, references, strict=True) if own != references[0]), None)


@contextmanager
def _at(file: Path, number: int) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        raise UserError(f"{file}:{number}: {error}") from None


def _verdict(file: Path, number: int, row: Row) -> bool | None:
    with _at(file, number):
        return read_verdict(row.get("meaning", ""))


def _clip(file: Path, number: int, row: Row, language: str) -> Clip:
    with _at(file, number):
        start = parse_time(row.get("start", ""))
        end = parse_time(row.get("end", "")) or start + parse_time(row.get("duration", ""))
        speaker, recording = row.get("speaker", ""), row.get("recording") or row.get("audio", "")
        language = language_code(row.get("language") or language)
        return Clip(file, row["reference"], start, end, speaker, recording, language=language, columns=row)
