"""ATCOSIM (Hofbauer et al., 2008): TXTdata/fulldata.csv, whose recordings are in WAVdata."""

import re
from pathlib import Path

from ....core.tables import Columns, has_columns, read_table
from ...problems import Problem
from ..source import SourceRow, SourceRows
from .files import recording_named

_NAMES = "directory", "subdirectory", "filename", "speaker_id", "transcription", "recording_corrupt"
_COLUMNS = Columns({name: [name] for name in _NAMES}, _NAMES)
_LETTERS = re.compile(r"~\w\b(?: ~\w\b)*")  # that are spoken by their names, as in "~k ~l ~m"


def is_index(path: Path) -> bool:
    return path.stem.lower() == "fulldata" and has_columns(path, _COLUMNS)


def rows(path: Path, columns: Columns) -> SourceRows:
    """Its tags for noise and for talk off the radio are removed later, as any corpus's are."""
    for number, row in read_table(path, _COLUMNS):
        origin, session, text = f"{path}:{number}", f"{row['directory']}/{row['subdirectory']}", row["transcription"]
        if row["recording_corrupt"] == "1":
            yield Problem(origin, "corrupt recording", "is marked as corrupt, so it is not used")
        elif "<FL>" in text:
            yield Problem(origin, "foreign speech", "has foreign speech that is not transcribed, so it is not used")
        else:
            text = _LETTERS.sub(lambda run: re.sub("[~ ]", "", run[0]).upper(), text).replace("@", "").replace("=", "")
            audio = recording_named(row["filename"], path.parent, f"../WAVdata/{session}", f"WAVdata/{session}")
            about = {"speaker": row["speaker_id"], "recording": row["subdirectory"], "language": "en"}
            yield SourceRow(path.parent, origin, {"audio": audio, "text": text, **about})
