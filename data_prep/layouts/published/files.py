"""What the layouts share: a look at a file's start, and recordings that are named without their suffix."""

import csv
from collections.abc import Callable
from pathlib import Path

from ....core.audio import MEDIA_SUFFIXES
from ....core.errors import UserError
from ....core.tables import read_head, split_cells


def first_lines(path: Path) -> list[str]:
    """Return the first few lines, or none if the file is not text."""
    try:
        return read_head(path)
    except UserError:
        return []


def delimiter_of(path: Path, is_row: Callable[[list[str]], bool]) -> str:
    """Return the delimiter with which a table without a header starts in a good row; nothing if there is none."""
    first = next(filter(str.strip, first_lines(path)), "")
    return next((delimiter for delimiter in "\t;," if is_row(cells_of(first, delimiter))), "")


def cells_of(line: str, delimiter: str) -> list[str]:
    """Commas and semicolons come from spreadsheets, which quote as CSV does."""
    return next(csv.reader([line], delimiter=delimiter), []) if delimiter in ",;" else split_cells(line, delimiter)


def recording_named(name: str, folder: Path, *places: str) -> str:
    """Return the path, from the folder, of the recording in one of these places; or else where it is missing."""
    names = [f"{place}/{name}".removeprefix("./") for place in places]
    suffixes = ("",) if name.lower().endswith(MEDIA_SUFFIXES) else (*MEDIA_SUFFIXES, *map(str.upper, MEDIA_SUFFIXES))
    candidates = (one + suffix for suffix in suffixes for one in names)
    return next((one for one in candidates if (folder / one).is_file()), names[0] + suffixes[0])
