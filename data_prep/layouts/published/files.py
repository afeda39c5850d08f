"""What the layouts share: a look at a file's start, and recordings that are named without their suffix."""

from pathlib import Path

from ....core.audio import MEDIA_SUFFIXES
from ....core.errors import UserError
from ....core.tables import read_head


def first_lines(path: Path) -> list[str]:
    """Return the first few lines, or none if the file is not text."""
    try:
        return read_head(path)
    except UserError:
        return []


def recording_named(name: str, folder: Path, *places: str) -> str:
    """Return the path, from the folder, of the recording in one of these places; or else where it is missing."""
    names = [f"{place}/{name}".removeprefix("./") for place in places]
    suffixes = ("",) if name.lower().endswith(MEDIA_SUFFIXES) else (*MEDIA_SUFFIXES, *map(str.upper, MEDIA_SUFFIXES))
    candidates = (one + suffix for suffix in suffixes for one in names)
    return next((one for one in candidates if (folder / one).is_file()), names[0] + suffixes[0])
