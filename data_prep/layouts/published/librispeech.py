"""LibriSpeech and Multilingual LibriSpeech: lines of SPEAKER-CHAPTER-NUMBER and a text."""

import re
from pathlib import Path

from ....core.tables import Columns, read_lines
from ...problems import Problem
from ..source import SourceRow, SourceRows
from .files import first_lines, recording_named

_LINE = re.compile(r"\s*(([^\s_-]+)[_-]([^\s_-]+)[_-]\S+)\s*(.*)")


def is_index(path: Path) -> bool:
    is_named = path.name.endswith(".trans.txt") or (path.name == "transcripts.txt" and (path.parent / "audio").is_dir())
    return is_named and any(map(_LINE.match, first_lines(path)))


def rows(path: Path, columns: Columns) -> SourceRows:
    for number, line in enumerate(read_lines(path), 1):
        if match := _LINE.match(line):
            key, speaker, chapter, text = match.groups()
            audio = recording_named(key, path.parent, ".", f"audio/{speaker}/{chapter}")
            row = {"audio": audio, "text": text, "speaker": speaker, "recording": f"{speaker}-{chapter}"}
            yield SourceRow(path.parent, f"{path}:{number}", row)
        elif line.strip():
            yield Problem(f"{path}:{number}", "bad row", "does not start with SPEAKER-CHAPTER-NUMBER", broken=True)
