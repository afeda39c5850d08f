"""LJSpeech, and the corpora for synthesis that copy it: lines of ID|text|spoken text, without a header."""

import re
from pathlib import Path

from ....core.tables import Columns, read_lines, split_cells
from ...problems import Problem
from ..source import SourceRow, SourceRows
from .files import cells_of, delimiter_of, first_lines, recording_named

PLACES = "wavs", "wav", "."
_IDENTIFIER = re.compile(r"(?=.*\d)\S{1,60}")


def is_index(path: Path) -> bool:
    if not (path.suffix.lower() == ".csv" or (path.suffix.lower() == ".txt" and (path.parent / "wavs").is_dir())):
        return False
    table = [*_table(path, first_lines(path)).values()]
    if not table or not _IDENTIFIER.fullmatch(table[0][0]):  # then it is a header
        return False
    names = [cells[0] for cells in table if len(cells) > 1 and _IDENTIFIER.fullmatch(cells[0])]
    return any((path.parent / recording_named(name, path.parent, *PLACES)).is_file() for name in names)


def rows(path: Path, columns: Columns) -> SourceRows:
    """The last column of text is used, as it spells numbers out. Beside it, one of single words names the speakers."""
    table = _table(path, read_lines(path))
    full = [cells for cells in table.values() if len(cells) == 3]
    single = [place for place in (1, 2) if all(len(cells[place].split()) == 1 for cells in full)]
    if len(single) == 2:  # as in a script without spaces
        single = [place for place in single if 2 * len({cells[place] for cells in full}) <= len(full)]
    for number, cells in table.items():
        speaker = cells.pop(single[0]) if len(single) == 1 and len(cells) == 3 else ""
        if 2 <= len(cells) <= 3:
            row = {"audio": recording_named(cells[0], path.parent, *PLACES), "text": cells[-1]}
            yield SourceRow(path.parent, f"{path}:{number}", row | {"speaker": speaker})
        else:
            yield Problem(f"{path}:{number}", "bad row", "is not ID|text or ID|text|spoken text", broken=True)


def _table(path: Path, lines: list[str]) -> dict[int, list[str]]:
    """Return each line's cells. Beside `wavs`, a table that a spreadsheet has saved with another delimiter counts."""
    is_resaved = (path.parent / "wavs").is_dir() and not any("|" in line for line in lines)
    other = is_resaved and delimiter_of(path, lambda cells: len(cells) > 1 and _is_bare_name(cells[0]))
    filled = ((number, line) for number, line in enumerate(lines, 1) if line.strip(",;\n\t |"))
    return {n: [cell.strip() for cell in cells_of(line, other)] if other else _cells(line) for n, line in filled}


def _is_bare_name(cell: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(cell)) and not re.search(r"[.,;]", cell)


def _cells(line: str) -> list[str]:
    """A spreadsheet may have quoted the line as one cell, or each of its cells. Otherwise quotes are text."""
    line = "".join(split_cells(line, "\n")).rstrip("|")
    return [cell.strip() for cell in (split_cells(line, "|") if line.startswith('"') else line.split("|"))]
