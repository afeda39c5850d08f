"""FLEURS: a TSV file without a header for each split, whose recordings are in audio/SPLIT."""

import re
from pathlib import Path

from ....core.tables import Columns, read_lines
from ...problems import Problem
from ..source import SourceRow, SourceRows
from .files import cells_of, delimiter_of, recording_named

_FOLDER = re.compile(r"([a-z]{2,3})_(?:[a-z]{4}_)?(?:[a-z]{2}|419)")  # such as yo_ng or cmn_hans_cn


def is_index(path: Path) -> bool:
    return path.suffix.lower() in (".tsv", ".csv") and bool(delimiter_of(path, _is_row))


def rows(path: Path, columns: Columns) -> SourceRows:
    """The text is the raw one, with its capitals and punctuation. No speaker is named."""
    named = _FOLDER.fullmatch(path.absolute().parent.name)
    language = named[1].replace("cmn", "zh") if named else ""
    delimiter = delimiter_of(path, _is_row)
    for number, line in enumerate(read_lines(path), 1):
        if _is_row(cells := cells_of(line, delimiter)):
            audio = recording_named(cells[1], path.parent, f"audio/{path.stem}", path.stem, "audio", ".")
            row = {"audio": audio, "text": cells[2], "language": language, "gender": cells[6].strip().lower()}
            yield SourceRow(path.parent, f"{path}:{number}", row)
        elif "".join(cells).strip():
            yield Problem(f"{path}:{number}", "bad row", "does not have FLEURS's seven cells", broken=True)


def _is_row(cells: list[str]) -> bool:
    return len(cells) >= 7 and cells[1].endswith(".wav") and "|" in cells[4]  # that cell spells the words out
