"""NIST's STM, as in TED-LIUM: lines of FILE CHANNEL SPEAKER START END <LABELS> and a text."""

import re
from pathlib import Path

from ....core.tables import Columns, read_lines
from ...problems import Problem
from ..source import SourceRow, SourceRows
from .files import recording_named

PLACES = ".", "../sph", "../wav", "../audio", "sph", "wav", "audio"
SIDES = {"1": "A", "2": "B"}
UNTRANSCRIBED = "ignore_time_segment_in_scoring"
_TIME = r"(\d[\d.,]*)"
_LINE = re.compile(rf"\s*(\S+)\s+(\S+)\s+(\S+)\s+{_TIME}\s+{_TIME}(?:\s+<[^\s>]*>)?(\s.*)?")
# Each with what was said: a choice of spellings, a pronunciation's number, TED-LIUM's id, a word that scoring may
# do without, and a clitic that is written apart.
_NOTATION = {
    r"\{ ([^{}/]*?) /[^{}]*\}": r"\1",
    r"(?<=\S)\(\d\)|\(\S+-[\d.]+-[\d.]+-\S+\)\s*$|(?<!\S)@(?!\S)": "",
    r"(?<!\S)\(%?([^\s()]+)\)": r"\1",
    r" ('(?:s|t|m|d|re|ve|ll))\b": r"\1",
}


def is_index(path: Path) -> bool:
    return path.suffix.lower() == ".stm"


def rows(path: Path, columns: Columns) -> SourceRows:
    for number, line in enumerate(map(str.rstrip, read_lines(path)), 1):
        if not line or line.lstrip().startswith(";;") or UNTRANSCRIBED in line.lower():
            continue
        if not (match := _LINE.fullmatch(line)):
            yield Problem(f"{path}:{number}", "bad row", "is not FILE CHANNEL SPEAKER START END TEXT", broken=True)
            continue
        name, channel, speaker, start, end, text = match.groups("")
        for pattern, said in _NOTATION.items():
            text = re.sub(pattern, said, text)
        if text.strip():
            row = {"audio": recording_named(name, path.parent, *PLACES), "recording": name, "speaker": speaker}
            row |= {"text": " ".join(text.split()), "start": start, "end": end, "channel": SIDES.get(channel, channel)}
            yield SourceRow(path.parent, f"{path}:{number}", row)
